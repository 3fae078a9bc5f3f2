#pragma once

#include <string>

#include "resolve.hpp"

namespace pvlab {

// Options that resolve to this configuration.
TextOptions options_for(const Config& config);
// The same, as a line for a shell.
std::string rerun_command(const Config& config);

}  // namespace pvlab
