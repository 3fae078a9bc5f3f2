// The stall report, in words and as JSON.
#pragma once

#include <string>

#include "layout.hpp"
#include "run_entry.hpp"
#include "vmm/study/summary.hpp"

namespace pvlab {

// Such as "vCPU 3 was next in line and off the CPU for 2.9ms". Minor causes are left out.
std::string describe_causes(const Stall& stall, const Config& config);

// The longest waits of all repetitions. Empty without a lock.
std::string render_stalls(const Contender& experiment, Colour colour);

Json stalls_entry(const RunResult& run);
Json stall_timeline_entry(const RunResult& run);

}  // namespace pvlab
