// A sweep seen from the host's side: which slice, switches or scheduler suit a lock best?
#pragma once

#include <span>
#include <vector>

#include "lab/runs/summary.hpp"

namespace pvlab {

// One for each lock and set of cells that differ only in how the host behaves. It has the lock's
// name, and its contenders are the settings, with names such as "slice=1ms switch=default".
std::vector<ScenarioSummary> host_settings_compared(std::span<const ScenarioSummary> cells);

}  // namespace pvlab
