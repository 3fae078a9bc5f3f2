#include "host_layout.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <string>

namespace pvlab::calibration {
namespace {

std::string first_word_of(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

std::optional<HostCpu> cpu_named(const std::string& name) {
  if (!name.starts_with("cpu")) {
    return std::nullopt;
  }
  u32 id = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + 3, end, id);
  return error == std::errc{} && stop == end ? std::optional{HostCpu{id}} : std::nullopt;
}

u32 number_for(std::map<std::string, u32>& numbers, const std::string& key) {
  return numbers.try_emplace(key, static_cast<u32>(numbers.size())).first->second;
}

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

HostLayout read_layout(const std::filesystem::path& folder) {
  std::map<HostCpu, std::filesystem::path> folders;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (const std::optional<HostCpu> cpu = cpu_named(entry.path().filename().string())) {
      folders[*cpu] = entry.path();
    }
  }
  HostLayout layout;
  std::map<std::string, u32> sockets;
  std::map<std::string, u32> cores;
  for (const auto& [cpu, path] : folders) {
    // Unlike core_id, the list of siblings is unique across dies and clusters.
    const std::string siblings = first_word_of(path / "topology/thread_siblings_list");
    const std::string package = first_word_of(path / "topology/physical_package_id");
    if (!siblings.empty() && first_word_of(path / "online") != "0") {
      layout.push_back(
          {cpu, number_for(sockets, package), number_for(cores, package + ":" + siblings)});
    }
  }
  return layout;
}

HostLayout flat_layout(std::span<const HostCpu> cpus) {
  HostLayout layout;
  for (const HostCpu cpu : cpus) {
    layout.push_back({cpu, 0, static_cast<u32>(layout.size())});
  }
  return layout;
}

HostLayout restricted_to(const HostLayout& layout, std::span<const HostCpu> cpus) {
  HostLayout kept = layout;
  std::erase_if(kept, [&](const CpuPlace& place) {
    return std::find(cpus.begin(), cpus.end(), place.cpu) == cpus.end();
  });
  return kept;
}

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
