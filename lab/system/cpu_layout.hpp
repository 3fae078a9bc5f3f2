// Which of the host's CPUs share a core, a socket or a NUMA node.
#pragma once

#include <filesystem>
#include <vector>

#include "vmm/support/host_cpus.hpp"

namespace pvlab {

// Sockets and cores are numbered from 0 as they first appear. No two sockets share a core's number.
struct CpuPlace {
  HostCpu cpu{};
  u32 socket = 0;
  u32 core = 0;
  NodeId node{};
};

using HostLayout = std::vector<CpuPlace>;

// The online CPUs under a folder like /sys/devices/system/cpu, in rising order; none if it is not
// there.
HostLayout read_layout(const std::filesystem::path& folder);
// This host's, read once.
const HostLayout& own_layout();
// Each CPU as a core of one socket.
HostLayout flat_layout(std::span<const HostCpu> cpus);
HostLayout restricted_to(const HostLayout& layout, std::span<const HostCpu> cpus);

}  // namespace pvlab
