// Runs a few lines of test code as the guest, on a machine whose costs are easy to tell apart.
#pragma once

#include <gmock/gmock.h>

#include <functional>

#include "guest/workloads/meter.hpp"
#include "lab/engines/sim/engine.hpp"
#include "lab/engines/sim/sim_machine.hpp"

namespace pvlab::sim {

using P = SimPlatform;

inline MachineProfile round_machine() {
  return {.name = "round",
          .topology = {.sockets = 2, .cores_per_socket = 8, .threads_per_core = 2},
          .cache = {.hit = 1ns,
                    .transfer_within = 80ns,
                    .transfer_across = 240ns,
                    .invalidate_within = 40ns,
                    .invalidate_across = 160ns,
                    .shared_read = 10ns},
          .core = {.pause = 9ns, .atomic = 5ns, .clock_read = 2ns, .smt_slowdown_percent = 50},
          .hypervisor = {.exit = 1000ns,
                         .vcpu_switch = 2000ns,
                         .ipi_send = 300ns,
                         .ipi_latency = 700ns,
                         .interrupt = 400ns,
                         .wake = 20us}};
}

// Where these are in relation to CPU 0 of the round machine.
inline constexpr u32 same_socket = 1;
inline constexpr u32 other_socket = 8;
inline constexpr u32 same_core = 16;

struct alignas(isolation_bytes) Word {
  u32 value = 0;
};

class Script {
 public:
  // One vCPU on each of these CPUs.
  explicit Script(const std::vector<u32>& cpus) {
    config.shape = {1, static_cast<u32>(cpus.size())};
    for (const u32 cpu : cpus) {
      config.cpus.push_back(HostCpu{cpu});
    }
  }

  // Every vCPU runs `body` with its number, from the start of the measured window.
  RunResult run(const std::function<void(u32)>& body) {
    current = &body;
    current_lock_count = lock_count;
    config.machine = std::make_shared<MachineProfile>(machine);
    while (config.programs.size() < config.shape.vms) {
      config.programs.push_back({});
    }
    return sim::run(config, hooks, [](VmId, const Plan&) { return &enter; });
  }

  MachineProfile machine = round_machine();
  Config config = [] {
    Config pinned{.engine = EngineKind::sim, .warm_up = 0ns, .duration = 1s};
    pinned.pinned = true;
    return pinned;
  }();
  RunHooks hooks;
  u32 lock_count = 0;  // only a VM with a lock is wound down

 private:
  static void enter(const pvlab_boot_info& boot) {
    guest::Lifecycle<SimMachine>::boot(
        boot, [] { P::vm_state().experiment->lock_count = current_lock_count; });
    guest::Meter<P>(Context::task).get_ready();
    (*current)(number(P::cpu()));
  }

  static inline const std::function<void(u32)>* current = nullptr;
  static inline u32 current_lock_count = 0;
};

inline double in_ns(Ticks ticks) { return static_cast<double>(ticks.count) / 10; }

inline double ns_since_start() { return in_ns(P::now() - P::vm_state().experiment->window.start); }

// Spins until `time` into the window, and for less than one spin more.
inline void wait_until(Nanos time) {
  const Ticks deadline{P::vm_state().experiment->window.start.count +
                       static_cast<u64>(SimTime{time}.count())};
  P::spin_until({.deadline = deadline}, is_set,
                watch(P::per_cpu<Word>(P::cpu()).value, Order::relaxed));
}

// In nanoseconds, without the clock's own cost.
inline double time_of(const std::function<void()>& action) {
  const Ticks before = P::now();
  const Ticks start = P::now();
  action();
  return in_ns(P::now() - start - (start - before));
}

// Transfers vary by an eighth either way.
inline auto takes(double transfers, double exactly = 0) {
  return testing::DoubleNear(transfers + exactly, transfers / 8);
}

}  // namespace pvlab::sim
