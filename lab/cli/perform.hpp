// What the commands that run experiments share.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "command.hpp"
#include "lab/runs/plan.hpp"

namespace pvlab {

// Every configuration field, then those of the output.
std::vector<CommandOption> run_options();
// Runs the plan with progress, and reports it as `options` ask.
ExitStatus perform(RunPlan plan, const TextOptions& options);
// Settles `--engine auto` first, and then makes the plan for this host's CPUs.
using Planner = std::function<RunPlan(const TextOptions&, std::span<const HostCpu>)>;
ExitStatus plan_and_perform(const Planner& planner, TextOptions options);

}  // namespace pvlab
