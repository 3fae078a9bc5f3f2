// Whether the code in which two locks differ did anything in their runs. If not, equal figures say
// nothing about that code.
#pragma once

#include "summary.hpp"

namespace pvlab {

// Those of its locks' settings, such as "wait-early=preempted", that had no more effect than their
// defaults would have had; and the name of a lock whose addition to qspinlock had none.
std::vector<std::string> unreached_code(const RunResult& run);

struct Unreached {
  std::string rival;
  std::string evidence;  // such as "pv_wait_early_preempted is 0"
};

// The first rival before it from which nothing has told it apart.
std::optional<Unreached> unreached_difference(const ScenarioSummary& scenario,
                                              const Contender& contender);

}  // namespace pvlab
