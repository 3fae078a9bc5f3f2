#pragma once

#include "locks/types.hpp"

namespace pvlab {

// Units of Platform::work. Measures on its first call, for some milliseconds, and keeps the answer.
u64 host_work_per_ms();

}  // namespace pvlab
