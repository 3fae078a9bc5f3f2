#pragma once

#include <string>

#include "lab/engines/run.hpp"

namespace pvlab::bench {

// Each vCPU has a host CPU. Throws HostError if there are too few.
Config built_in_config(const std::string& lock, u32 vcpus);
// All vCPUs share the first host CPU. `guest` names a file of guests/.
Config image_config(const std::string& guest, u32 vcpus);

// Throws unless the run ends with `expected`.
RunResult run_expecting(RunStatus expected, const Config& config, const RunHooks& hooks = {});

}  // namespace pvlab::bench
