#pragma once

#include "lab/engines/run.hpp"

namespace pvlab::native {

RunResult run(const Config& config, const RunHooks& hooks);

}  // namespace pvlab::native
