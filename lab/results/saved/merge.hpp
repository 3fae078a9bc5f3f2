// Several files' results as one batch of runs.
#pragma once

#include <string>
#include <vector>

#include "results.hpp"

namespace pvlab {

struct MergedResults {
  SavedResults results;
  // Sentences that name the parts. What is doubled counts once.
  std::vector<std::string> missing;
  std::vector<std::string> doubled;
};

// A sweep's runs come out in its plan's order. Other runs keep theirs, and a scenario that was run
// under different conditions is split. Throws InputError for parts that do not belong together.
MergedResults merge_results(std::vector<SavedResults> parts);

}  // namespace pvlab
