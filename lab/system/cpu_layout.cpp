#include "cpu_layout.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <string>

namespace pvlab {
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
      layout.push_back({cpu, number_for(sockets, package),
                        number_for(cores, package + ":" + siblings), node_named_in(path)});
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

const HostLayout& own_layout() {
  static const HostLayout layout = read_layout("/sys/devices/system/cpu");
  return layout;
}

}  // namespace pvlab
