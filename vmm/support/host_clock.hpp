// The clock that host and guest share: the TSC on x86-64, otherwise the monotonic clock.
#pragma once

#include "guest/runtime/hardware_machine.hpp"
#include "threads.hpp"

namespace pvlab {

[[gnu::always_inline]] inline Ticks host_ticks() {
#if defined(__x86_64__)
  return guest::read_tsc();
#else
  return {static_cast<u64>(read_clock(CLOCK_MONOTONIC).count())};
#endif
}

// These two measure on their first call, for some milliseconds, and then keep the answer.
u64 host_tick_hertz();
// Units of the shared work loop.
u64 host_work_per_ms();

}  // namespace pvlab
