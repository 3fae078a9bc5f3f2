// What happened in a run, entry by entry, on the run's clock.
#pragma once

#include <optional>
#include <vector>

#include "guest/runtime/experiment_block.hpp"
#include "vmm/hypervisor/observer.hpp"

namespace pvlab {

// The time between two changes of a vCPU's state.
struct Spell {
  Interval time;
  Nanos steal_so_far{};  // within the measured window, at the spell's end
  VcpuId vcpu{};
  PcpuId pcpu{};
  VcpuState state = VcpuState::running;
  // Where a vCPU that is off the CPU was stopped, and at which lock.
  Activity activity = Activity::outside;
  u32 lock = 0;

  [[nodiscard]] Nanos weight() const { return time.length(); }
};

struct Signal {
  Instant time;
  Nanos target_absent{};  // how long it had been off the CPU
  VcpuId sender{};
  VcpuId target{};
  SignalKind kind = SignalKind::kick;

  [[nodiscard]] Nanos weight() const { return target_absent; }
};

// An Acquisition whose times are in order. Steps not reached are at `never`.
struct LockUse {
  Instant requested;
  Instant acquired;
  Instant released;
  VcpuId vcpu{};
  Context context = Context::task;
  u32 lock = 0;
  u32 ordinal = 0;

  [[nodiscard]] Interval wait() const { return {requested, acquired}; }
  [[nodiscard]] Interval hold() const { return {acquired, released}; }
  [[nodiscard]] Interval span() const { return {requested, released}; }
  [[nodiscard]] Nanos weight() const { return span().length(); }
  [[nodiscard]] bool shares_track_with(const LockUse& other) const {
    return vcpu == other.vcpu && context == other.context;
  }
};

struct History {
  std::vector<Spell> spells;
  std::vector<LockUse> uses;
  std::vector<Signal> signals;
};

}  // namespace pvlab
