#include "host_facts.hpp"

#include <sys/utsname.h>

#include <fstream>

#include "lab/text/text.hpp"

namespace pvlab {
namespace {

std::optional<std::string> cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) {
      return printable(trim(std::string_view(line).substr(line.find(':') + 1)));
    }
  }
  return std::nullopt;
}

}  // namespace

HostFacts examine_host() {
  utsname system{};
  uname(&system);
  return {system.release, system.machine, cpu_model(), allowed_cpus(), cgroup_cpu_quota()};
}

std::string_view pvlab_version() { return PVLAB_VERSION; }

}  // namespace pvlab
