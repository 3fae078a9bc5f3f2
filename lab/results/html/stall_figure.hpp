#pragma once

#include "lab/runs/summary.hpp"
#include "page.hpp"

namespace pvlab::html {

// The run that has the timeline of the lock's longest wait, or null.
const RunResult* run_with_worst_stall(const Contender& contender);
// Takes such a run.
Figure stall_figure(const std::string& lock, const RunResult& run);

}  // namespace pvlab::html
