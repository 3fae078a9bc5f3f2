// Taking a sweep's simulated runs from earlier results. One build gives the same figures for the
// same options, so they are what running them again would give.
#pragma once

#include <map>
#include <string>

#include "lab/results/saved/results.hpp"
#include "sweep_plan.hpp"

namespace pvlab {

// For a run's place in the plan, its lines for the journal.
using ReusedRuns = std::map<std::size_t, std::string>;

// The shard's runs that `earlier` has. Call it in the sweep file's folder. Throws InputError unless
// `build` made all of `earlier`.
ReusedRuns reusable_runs(const SweepPlan& plan, Shard shard, const SavedResults& earlier,
                         const std::string& build);

}  // namespace pvlab
