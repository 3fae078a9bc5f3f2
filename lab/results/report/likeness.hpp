#pragma once

#include <optional>
#include <string>

#include "lab/runs/summary.hpp"

namespace pvlab {

// If the scenario's locks do not differ, the sentence that can stand for its table.
std::optional<std::string> likeness_in(const ScenarioSummary& scenario);

}  // namespace pvlab
