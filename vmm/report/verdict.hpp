#pragma once

#include <optional>
#include <string>

#include "vmm/study/summary.hpp"

namespace pvlab {

// Behind the best by more than chance explains, and by enough to care.
bool clearly_lost(const Contender& contender);

// For a lock that clearly lost: the part of its time that cost it most against the best lock.
std::optional<std::string> why_it_lost(const ScenarioSummary& scenario, const Contender& contender);

}  // namespace pvlab
