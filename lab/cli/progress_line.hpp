#pragma once

#include <string>
#include <vector>

#include "lab/runs/plan.hpp"

namespace pvlab {

// Replaces the last line of the terminal on standard error.
void draw_progress(const std::string& line);

// One line on standard error that is redrawn in place. Silent unless that is a terminal, and for an
// image, whose console has the screen.
class ProgressLine {
 public:
  explicit ProgressLine(const RunPlan& plan);

  // Of a simulated plan: the runs that have finished, and the time since the first began.
  void show(std::size_t run_index, Nanos since_launch) const;
  void clear() const;

 private:
  const RunPlan& plan_;
  bool visible_;
  bool simulated_;
  std::vector<Nanos> time_from_;  // for each run, how long it and all later ones will take
};

}  // namespace pvlab
