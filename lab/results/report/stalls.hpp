// The stall report, in words.
#pragma once

#include <string>

#include "lab/runs/summary.hpp"
#include "lab/text/layout.hpp"

namespace pvlab {

// Such as "vCPU 3 was next in line and off the CPU for 2.9ms". Minor causes are left out.
std::string describe_causes(const Stall& stall, const Config& config);

// The longest waits of all repetitions. Empty without a lock.
std::string render_stalls(const Contender& experiment, Colour colour);

}  // namespace pvlab
