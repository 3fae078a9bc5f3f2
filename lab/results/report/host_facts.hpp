// The machine that results come from.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vmm/support/host_cpus.hpp"

namespace pvlab {

struct HostFacts {
  std::string kernel;
  std::string architecture;
  std::optional<std::string> cpu_model;
  std::vector<HostCpu> allowed_cpus;
  std::optional<double> cpu_quota;
};

HostFacts examine_host();
std::string_view pvlab_version();

}  // namespace pvlab
