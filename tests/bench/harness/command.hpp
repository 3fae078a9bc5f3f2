// Measuring whole processes.
#pragma once

#include <string>

#include "comparison.hpp"

namespace pvlab::bench {

struct CommandCost {
  double milliseconds;    // from start to exit
  double peak_mebibytes;  // resident; the kernel's own memory is not in it
};

// Any other exit status than `expected_status` throws, since the figures would mean nothing.
std::function<CommandCost()> command(const std::vector<std::string>& words,
                                     int expected_status = 0);

// A program or guest that was built with the benchmarks.
std::string built_file(const std::string& name);

}  // namespace pvlab::bench
