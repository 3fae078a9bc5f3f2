// Simulated runs do not disturb each other, so a study makes several at once.
#pragma once

#include "study.hpp"

namespace pvlab {

bool is_simulated(const StudyPlan& plan);

// As run_study(), on up to `threads` threads. The runs come back in the plan's order. `hooks.run`
// is called on those threads and the other hooks on this one; `progress` gets the number of
// finished runs and the time since the first began.
Study run_simulations(const StudyPlan& plan, const StudyHooks& hooks, u32 threads);

// The CPUs that this process may use, or fewer under a cgroup quota.
u32 usable_cpu_count();

}  // namespace pvlab
