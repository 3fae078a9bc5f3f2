// Lists what may happen at each moment of a run, and does what a Chooser picks.
#pragma once

#include <optional>
#include <span>

#include "execution.hpp"
#include "result.hpp"

namespace pvlab::check {

class Chooser {
 public:
  // Move 0 is what happens if nothing intervenes. The first `free` moves cost nothing, and each of
  // the others is one disturbance. `state` is the run's fingerprint, or 0 if it has none just now.
  // Returning nothing abandons the run.
  virtual std::optional<u32> choose(u32 moves, u32 free, u64 state) = 0;

 protected:
  ~Chooser() = default;
};

// Runs the scenario to its end, to a failure, or until the chooser abandons it.
void play(Execution& execution, const Scenario& scenario, Chooser& chooser, Reached& reached);

}  // namespace pvlab::check
