// Which of the host's CPUs share a core or a socket, and which of them are worth measuring.
#pragma once

#include <filesystem>
#include <vector>

#include "lab/experiment/machine_profile.hpp"

namespace pvlab::calibration {

// Sockets and cores are numbered from 0 as they first appear. No two sockets share a core's number.
struct CpuPlace {
  HostCpu cpu{};
  u32 socket = 0;
  u32 core = 0;
};

using HostLayout = std::vector<CpuPlace>;

// The online CPUs under a folder like /sys/devices/system/cpu, in rising order; none if it is not
// there.
HostLayout read_layout(const std::filesystem::path& folder);
// Each CPU as a core of one socket.
HostLayout flat_layout(std::span<const HostCpu> cpus);
HostLayout restricted_to(const HostLayout& layout, std::span<const HostCpu> cpus);

// The largest regular machine within both the layout and the simulator's limits.
Topology topology_of(const HostLayout& layout);

enum class Distance : u8 { same_core, same_socket, other_socket };
using CpuGroup = std::vector<HostCpu>;

// At most `limit` pairs, evenly spread over all that lie so far apart.
std::vector<CpuGroup> pairs_at(const HostLayout& layout, Distance distance, std::size_t limit);
// One CPU from each of the first `limit` cores of the socket that has the most.
CpuGroup neighbouring_cores(const HostLayout& layout, std::size_t limit);

}  // namespace pvlab::calibration
