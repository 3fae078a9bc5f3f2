#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "summary.hpp"

namespace pvlab {

// Of the CPUs' time, how much other work may take without a warning.
inline constexpr double tolerable_lost_share = 0.05;

// Reasons to distrust these results, each with its remedy: the engines' own, a busy or throttled
// host, and repetitions that disagree. `cpu_quota` is in CPUs' worth of time.
std::vector<std::string> warnings_about(std::span<const ScenarioSummary> scenarios,
                                        std::optional<double> cpu_quota);

}  // namespace pvlab
