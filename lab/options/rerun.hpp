#pragma once

#include <string>

#include "resolve.hpp"

namespace pvlab {

// Options that ask for this configuration. They leave out the times that pvlab chooses.
TextOptions options_for(const Config& config);
// A line for a shell that makes this very run again, with its times.
std::string rerun_command(Config config);

// Of a rerun command. The option must be one whose value is a plain word.
std::string without_option(std::string command, const std::string& name);
std::string without_chosen_times(std::string command, const Config& config);

}  // namespace pvlab
