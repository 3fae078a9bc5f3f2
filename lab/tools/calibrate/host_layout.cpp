#include "host_layout.hpp"

#include <algorithm>
#include <map>

namespace pvlab::calibration {
namespace {

using Cores = std::map<u32, CpuGroup>;

std::map<u32, Cores> sockets_of(const HostLayout& layout) {
  std::map<u32, Cores> sockets;
  for (const CpuPlace& place : layout) {
    sockets[place.socket][place.core].push_back(place.cpu);
  }
  return sockets;
}

Distance distance_between(const CpuPlace& a, const CpuPlace& b) {
  if (a.socket != b.socket) {
    return Distance::other_socket;
  }
  return a.core == b.core ? Distance::same_core : Distance::same_socket;
}

}  // namespace

Topology topology_of(const HostLayout& layout) {
  const std::map<u32, Cores> sockets = sockets_of(layout);
  if (sockets.empty()) {
    return {};
  }
  const u32 socket_count = std::min(static_cast<u32>(sockets.size()), most_sockets);
  u32 core_count = most_simulated_cpus;
  u32 thread_count = most_simulated_cpus / socket_count;
  for (const auto& [socket, cores] : sockets) {
    core_count = std::min(core_count, static_cast<u32>(cores.size()));
    for (const auto& [core, threads] : cores) {
      thread_count = std::min(thread_count, static_cast<u32>(threads.size()));
    }
  }
  return {socket_count, std::min(core_count, most_simulated_cpus / socket_count / thread_count),
          thread_count};
}

std::vector<CpuGroup> pairs_at(const HostLayout& layout, Distance distance, std::size_t limit) {
  std::vector<std::pair<HostCpu, HostCpu>> all;
  for (auto first = layout.begin(); first != layout.end(); ++first) {
    for (auto second = first + 1; second != layout.end(); ++second) {
      if (distance_between(*first, *second) == distance) {
        all.emplace_back(first->cpu, second->cpu);
      }
    }
  }
  const std::size_t count = std::min(limit, all.size());
  std::vector<CpuGroup> chosen;
  for (std::size_t i = 0; i < count; ++i) {
    // The middle of each part, and a step more each time, lest the stride match the machine's
    // shape.
    const std::size_t part = all.size() / count;
    const auto [first, second] = all[i * all.size() / count + (part / 2 + i) % part];
    chosen.push_back({first, second});
  }
  return chosen;
}

CpuGroup neighbouring_cores(const HostLayout& layout, std::size_t limit) {
  CpuGroup best;
  for (const auto& [socket, cores] : sockets_of(layout)) {
    if (cores.size() > best.size()) {
      best.clear();
      for (const auto& [core, threads] : cores) {
        best.push_back(threads.front());
      }
    }
  }
  best.resize(std::min(best.size(), limit));
  return best;
}

}  // namespace pvlab::calibration
