// What the commands that run experiments share.
#pragma once

#include <vector>

#include "command.hpp"
#include "vmm/study/plan.hpp"

namespace pvlab {

// Every configuration field, then --format and --output.
std::vector<CommandOption> study_options();
// Runs the plan with progress, and reports it as `options` ask.
ExitStatus perform(const StudyPlan& plan, const TextOptions& options);

}  // namespace pvlab
