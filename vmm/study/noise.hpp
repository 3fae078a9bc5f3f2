#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "summary.hpp"

namespace pvlab {

// Reasons to distrust these results, each with its remedy: the engines' own, a busy or throttled
// host, and repetitions that disagree. `cpu_quota` is in CPUs' worth of time.
std::vector<std::string> warnings_about(std::span<const ScenarioSummary> scenarios,
                                        std::optional<double> cpu_quota);

}  // namespace pvlab
