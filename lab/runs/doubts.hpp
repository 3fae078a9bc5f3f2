// What a contender's figures cannot be taken to show, in words.
#pragma once

#include "summary.hpp"

namespace pvlab {

// Clauses to stand beside its figures, in any format.
std::vector<std::string> doubts_about(const ScenarioSummary& scenario, const Contender& contender);

// For a warning: the first `most` of them, and how many more there are.
std::string some_of(std::vector<std::string> names, std::size_t most);

// One for each kind of doubt, with its remedy.
std::vector<std::string> warnings_of_doubts(std::span<const ScenarioSummary> scenarios);

}  // namespace pvlab
