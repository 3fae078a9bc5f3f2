// A shared object for the simulator.
#pragma once

#include "lab/engines/sim/sim_machine.hpp"
#include "workload_entry.hpp"

namespace pvlab::own {

using TargetPlatform = sim::SimPlatform;
using Exported = guest::Entry;

template <Lock L>
constexpr Exported export_lock() {
  return workload_entry<TargetPlatform, L>();
}

}  // namespace pvlab::own
