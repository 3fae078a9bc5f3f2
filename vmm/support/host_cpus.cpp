#include "host_cpus.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "errors.hpp"

namespace pvlab {
namespace {

// Linux's own limit; a single cpu_set_t ends at 1024.
constexpr u32 most_cpus = 8192;
using CpuMask = std::array<cpu_set_t, most_cpus / CPU_SETSIZE>;

// `quota` and `period` may name one file, which then holds both numbers. "max" and -1 mean none.
std::optional<double> read_quota(const std::filesystem::path& quota,
                                 const std::filesystem::path& period) {
  std::ifstream file(quota);
  double allowed = 0;
  double length = 0;
  file >> allowed;
  if (period == quota) {
    file >> length;
  } else {
    std::ifstream(period) >> length;
  }
  return allowed > 0 && length > 0 ? std::optional{allowed / length} : std::nullopt;
}

}  // namespace

std::vector<HostCpu> allowed_cpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    throw_host_error("ask which CPUs this process may use");
  }
  std::vector<HostCpu> cpus;
  for (u32 cpu = 0; cpu < most_cpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) {
      cpus.push_back(HostCpu{cpu});
    }
  }
  return cpus;
}

NodeId node_of(HostCpu cpu) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(
           fmt::format("/sys/devices/system/cpu/cpu{}", number(cpu)), ignored)) {
    const std::string name = entry.path().filename();
    u32 node = 0;
    if (name.starts_with("node") && std::istringstream(name.substr(4)) >> node) {
      return NodeId{node};
    }
  }
  return NodeId{0};
}

std::optional<double> cgroup_cpu_quota() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  std::optional<double> least =
      read_quota(root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) {
      continue;
    }
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      const std::filesystem::path file = root / group / "cpu.max";
      if (const std::optional<double> quota = read_quota(file, file)) {
        least = std::min(*quota, least.value_or(*quota));
      }
      if (group == group.parent_path()) {
        break;
      }
    }
  }
  return least;
}

void run_only_on(std::span<const HostCpu> cpus) {
  CpuMask mask{};
  for (const HostCpu cpu : cpus) {
    CPU_SET_S(number(cpu), sizeof mask, mask.data());
  }
  if (sched_setaffinity(0, sizeof mask, mask.data()) != 0) {
    throw_host_error("bind a thread to its host CPU");
  }
}

std::optional<Nanos> own_run_queue_delay() {
  std::ifstream file("/proc/thread-self/schedstat");
  i64 running = 0;
  i64 waiting = 0;
  return file >> running >> waiting ? std::optional{Nanos{waiting}} : std::nullopt;
}

Nanos stolen_from(std::span<const HostCpu> cpus) {
  constexpr int steal_column = 8;
  std::ifstream file("/proc/stat");
  i64 total = 0;
  for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
    std::istringstream fields(line.substr(3));
    u32 cpu = 0;
    if (line[3] == ' ' || !(fields >> cpu) ||
        std::find(cpus.begin(), cpus.end(), HostCpu{cpu}) == cpus.end()) {
      continue;
    }
    i64 ticks = 0;
    for (int column = 0; column < steal_column; ++column) {
      fields >> ticks;
    }
    total += fields ? ticks : 0;
  }
  return total * Nanos{1s} / sysconf(_SC_CLK_TCK);
}

}  // namespace pvlab
