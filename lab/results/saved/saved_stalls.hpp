#pragma once

#include "json_view.hpp"
#include "lab/experiment/stall.hpp"

namespace pvlab {

// From a run's `stalls` and `stall_timeline`. Throws InputError.
StallReport restore_stalls(const JsonView& run);

}  // namespace pvlab
