#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "summary.hpp"

namespace pvlab {

// Of the CPUs' time, how much other work may take without a warning.
inline constexpr double tolerable_lost_share = 0.05;

// Whether some run got nothing done while other work had the CPUs. Its zero may then be the host's
// doing, and no ratio of throughputs may be drawn from it.
bool was_starved(const Contender& contender);
bool was_starved(const ScenarioSummary& scenario);

// What must stand beside a scenario's figures wherever they are copied to, if the host was too
// busy.
std::optional<std::string> caveat_on(const ScenarioSummary& scenario);

// Reasons to distrust these results, each with its remedy: the engines' own, a busy or throttled
// host, waits for the hypervisor's mutex, and repetitions that disagree. `cpu_quota` is in CPUs'
// worth of time.
std::vector<std::string> warnings_about(std::span<const ScenarioSummary> scenarios,
                                        std::optional<double> cpu_quota);

}  // namespace pvlab
