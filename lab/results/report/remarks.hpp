#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/runs/summary.hpp"
#include "lab/text/layout.hpp"

namespace pvlab {

// Behind the best by more than chance explains, and by enough to care.
bool clearly_lost(const Contender& contender);

// For a lock that clearly lost: the part of its time that cost it most against the best lock.
std::optional<std::string> why_it_lost(const ScenarioSummary& scenario, const Contender& contender);

// Such as "best" or "96% (80-117)". Empty without a rival.
Cell standing_of(const ScenarioSummary& scenario, const Contender& contender);
// What a reader must know besides its figures, why it lost included.
std::vector<std::string> remarks_on(const ScenarioSummary& scenario, const Contender& contender);

}  // namespace pvlab
