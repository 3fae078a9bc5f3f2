// The machine that results come from.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lab/system/cpu_layout.hpp"

namespace pvlab {

struct HostFacts {
  std::string kernel;
  std::string architecture;
  std::optional<std::string> cpu_model;
  std::vector<HostCpu> allowed_cpus;
  std::optional<double> cpu_quota;
  std::optional<std::string> clock_source;
  HostLayout layout;  // of the allowed CPUs, as far as Linux lists them
};

HostFacts examine_host();
// Such as "CPUs 0-3 (4 cores, 1 socket, 1 node)". Nothing if the layout lacks any of them.
std::optional<std::string> describe_cpus(std::span<const HostCpu> cpus, const HostLayout& layout);
std::string_view pvlab_version();

}  // namespace pvlab
