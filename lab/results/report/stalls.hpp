// The stall report, in words and as JSON.
#pragma once

#include <array>
#include <string>

#include "lab/runs/summary.hpp"
#include "lab/text/layout.hpp"
#include "run_entry.hpp"

namespace pvlab {

// As the JSON has them.
inline constexpr std::array cause_names{"holder_preempted", "next_preempted", "next_halted",
                                        "self_preempted",   "long_hold",      "lock_idle",
                                        "passed_over",      "queue",          "unknown"};
static_assert(cause_names.size() == static_cast<std::size_t>(CauseKind::unknown) + 1);

inline constexpr std::array stall_state_names{"running", "preempted", "injected",
                                              "halted",  "waiting",   "holding"};
static_assert(stall_state_names.size() ==
              static_cast<std::size_t>(StallTimeline::State::holding) + 1);

// Such as "vCPU 3 was next in line and off the CPU for 2.9ms". Minor causes are left out.
std::string describe_causes(const Stall& stall, const Config& config);

// The longest waits of all repetitions. Empty without a lock.
std::string render_stalls(const Contender& experiment, Colour colour);

Json stalls_entry(const RunResult& run);
Json stall_timeline_entry(const RunResult& run);

}  // namespace pvlab
