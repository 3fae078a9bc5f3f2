// Which of the host's CPUs are worth measuring.
#pragma once

#include <vector>

#include "lab/experiment/machine_profile.hpp"
#include "lab/system/cpu_layout.hpp"

namespace pvlab::calibration {

// The largest regular machine within both the layout and the simulator's limits.
Topology topology_of(const HostLayout& layout);

enum class Distance : u8 { same_core, same_socket, other_socket };
using CpuGroup = std::vector<HostCpu>;

// At most `limit` pairs, evenly spread over all that lie so far apart.
std::vector<CpuGroup> pairs_at(const HostLayout& layout, Distance distance, std::size_t limit);
// One CPU from each of the first `limit` cores of the socket that has the most.
CpuGroup neighbouring_cores(const HostLayout& layout, std::size_t limit);

}  // namespace pvlab::calibration
