#pragma once

#include "locks/hardware.hpp"
#include "probes.hpp"

namespace pvlab::guest {

#if defined(__x86_64__)
// The fence keeps the reading from being taken early, while an atomic before it is still in flight.
[[gnu::always_inline]] inline Ticks read_tsc() {
  u32 low = 0;
  u32 high = 0;
  asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
  return {u64{high} << 32U | low};
}
#endif

// What the KVM guest's Machine and the native engine's have in common.
template <class Machine, u32 MaxCpus>
class HardwareMachine : public Hardware<Machine, MaxCpus> {
 public:
  static void become(CpuId cpu) { own_id = cpu; }
  [[gnu::always_inline]] static CpuId cpu() { return own_id; }
  [[gnu::always_inline]] static Ticks peek_clock() { return Machine::now(); }
  [[gnu::always_inline]] static CpuState& cpu_state() { return own_state; }
  [[gnu::always_inline]] static VmState& vm_state() {
    return Hardware<Machine, MaxCpus>::template per_vm<VmState>();
  }

  static void delay(u64 pauses) {
    Probes<Machine>::pause(pauses, [](u64 count) { Hardware<Machine, MaxCpus>::delay(count); });
  }

  template <class T>
  static T* pointer(u64 address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  static inline constinit thread_local CpuId own_id{};
  static inline constinit thread_local CpuState own_state{};
};

}  // namespace pvlab::guest
