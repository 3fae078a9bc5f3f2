#pragma once

#include <functional>

#include "guest/runtime/experiment_block.hpp"
#include "guest/workloads/entry.hpp"
#include "lab/engines/run.hpp"

namespace pvlab::sim {

// Gives the code that a VM's vCPUs run on the SimPlatform.
using EntryFinder = std::function<guest::Entry(VmId, const Plan&)>;

RunResult run(const Config& config, const RunHooks& hooks, const EntryFinder& find);

// With the locks that `config` names, built-in or not. In own_lock.cpp.
RunResult run(const Config& config, const RunHooks& hooks);

// In built_in_guest.cpp.
guest::Entry built_in_entry(VmId vm, const Plan& plan);

}  // namespace pvlab::sim
