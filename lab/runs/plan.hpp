// Which runs a command makes, and in what order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lab/options/resolve.hpp"

namespace pvlab {

struct PlannedRun {
  std::string scenario;  // names the conditions; runs that share it are compared
  u32 repetition = 0;
  Config config;
};

struct RunPlan {
  std::vector<PlannedRun> runs;
  std::vector<std::string> warnings;
};

// Both check every run before returning, and throw InputError.
RunPlan plan_run(const TextOptions& options, std::span<const HostCpu> allowed_cpus);
RunPlan plan_comparison(TextOptions options, std::span<const HostCpu> allowed_cpus);

// The longest run, up to 200 ms, with which so many runs still end in about 12 s.
Nanos default_comparison_duration(std::size_t run_count);
// Roughly, setting up and tearing down included. Zero for an image, which ends when it likes.
Nanos expected_length(const Config& config);

}  // namespace pvlab
