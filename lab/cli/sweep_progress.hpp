#pragma once

#include "lab/tools/sweep/runner.hpp"

namespace pvlab {

// On standard error: a line that is redrawn on a terminal, and otherwise a new one now and then.
class SweepProgressLine {
 public:
  SweepProgressLine(std::size_t done_before, std::size_t total);
  SweepProgressLine(const SweepProgressLine&) = delete;
  SweepProgressLine& operator=(const SweepProgressLine&) = delete;
  ~SweepProgressLine();

  void show(const SweepProgress& progress);

 private:
  std::size_t done_before_;
  std::size_t total_;
  bool on_terminal_;
  bool has_waited_ = false;
  Nanos next_line_;
};

}  // namespace pvlab
