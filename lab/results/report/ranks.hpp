// A scenario's ranking, as every format shows it.
#pragma once

#include <string>
#include <vector>

#include "lab/runs/summary.hpp"

namespace pvlab {

// The fastest first, then those without a rank, and those that failed last.
std::vector<const Contender*> in_rank_order(const ScenarioSummary& scenario);

// The best itself, and any that the runs cannot tell from it.
bool ties_with_best(const Contender& contender);

// Its rate must not be compared with another: it failed, was cut short, or was denied a rank.
bool is_set_aside(const Contender& contender);
// For one without a rank: a word or two, such as "hang".
std::string why_unranked(const ScenarioSummary& scenario, const Contender& contender);
inline constexpr const char* not_ranked = "not ranked";

}  // namespace pvlab
