#pragma once

#include "locks/types.hpp"
#include "vmm/support/time.hpp"

namespace pvlab {

// Units of Platform::work. Measures on its first call, for some milliseconds, and keeps the answer.
u64 host_work_per_ms();
// Of one reading, as the meter takes it.
std::chrono::duration<double> host_clock_reading_time();

}  // namespace pvlab
