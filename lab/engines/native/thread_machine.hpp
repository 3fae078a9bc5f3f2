// The Machine of the native engine: a VM is a process and a vCPU is a thread. There is no
// hypervisor. Signals stand in for the IPI device.
#pragma once

#include <atomic>

#include "guest/runtime/guest_platform.hpp"
#include "guest/runtime/hardware_machine.hpp"
#include "guest/workloads/entry.hpp"
#include "vmm/support/host_clock.hpp"
#include "vmm/support/threads.hpp"

namespace pvlab::native {

// The engine sets each, but for `running`, which the process sets once its timers are armed.
enum Phase : u32 { booting, arming, running, winding_down, stopping };

struct ThreadTimes {
  Nanos on_cpu{};
  Nanos asleep{};
};

// Shared by the engine and one VM's process.
struct ProcessLink {
  std::atomic<u32> ready = 0;
  std::atomic<u32> phase = booting;
  std::atomic<u32> ending = 0;  // an Ending, once the wind-down has one
  std::array<ThreadTimes, PVLAB_MAX_VCPUS> times{};

  void wait_for(Phase wanted) const {
    for (u32 seen = 0; (seen = phase) < wanted;) {
      sleep_while(phase, seen, 1h);
    }
  }
};

struct ThreadMachine : guest::HardwareMachine<ThreadMachine, PVLAB_MAX_VCPUS> {
  [[gnu::always_inline]] static Ticks now() { return host_ticks(); }

  static i64 call(pvlab_call_number call, u64 arg0 = 0, u64 arg1 = 0, u64 arg2 = 0);
  static void out(pvlab_port port, u32 value);
  static u32 in(pvlab_port port);

  template <void (*Handler)()>
  static u64 interrupt_entry() {
    return reinterpret_cast<u64>(Handler);
  }

  // Each thread calls this first.
  static void attach(CpuId cpu, ProcessLink& link);
  static Nanos time_asleep(CpuId cpu);
};

using ThreadPlatform = guest::GuestPlatform<ThreadMachine>;
static_assert(Platform<ThreadPlatform>);

// An entry, with the copy of the Machine that it was linked to: a user's lock brings its own.
struct ThreadProgram {
  guest::Entry entry;
  void (*attach)(CpuId, ProcessLink&) = ThreadMachine::attach;
  Nanos (*time_asleep)(CpuId) = ThreadMachine::time_asleep;
};

}  // namespace pvlab::native
