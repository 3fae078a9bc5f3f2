#pragma once

#include "hypercalls/steal_record.hpp"
#include "locks/platform.hpp"
#include "spinning.hpp"

namespace pvlab::guest {

// The steal-time driver. Without the feature the records stay zero: no steal, nobody preempted.
template <class M>
struct StealTime {
  static pvlab_steal_record& record(CpuId cpu) {
    return M::template per_cpu<pvlab_steal_record>(cpu);
  }

  // The record is not zeroed again on a return from offline, or readers would see it fall.
  static void enable() {
    if (M::vm_state().offers(PVLAB_CALL_STEAL_TIME)) {
      M::call(PVLAB_CALL_STEAL_TIME, M::address_of(&record(M::cpu())) + 1);
    }
  }

  static void disable() {
    if (M::vm_state().offers(PVLAB_CALL_STEAL_TIME)) {
      M::call(PVLAB_CALL_STEAL_TIME, 0);
    }
  }

  static u64 read_ns(CpuId cpu) {
    for (;;) {
      const abi::StealReading reading = abi::try_read_steal<M>(record(cpu));
      if (reading.consistent) {
        return reading.nanoseconds;
      }
      await<Spinning<M>>(record(cpu).version, Order::relaxed,
                         [](u32 version) { return version % 2 == 0; });
    }
  }
};

}  // namespace pvlab::guest
