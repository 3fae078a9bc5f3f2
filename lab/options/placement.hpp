// Which CPUs a run gets, of a simulated machine or of the host.
#pragma once

#include <vector>

#include "lab/experiment/config.hpp"
#include "lab/system/cpu_layout.hpp"

namespace pvlab {

u32 sockets_in_use(const Config& config);

// `count` CPUs, in rising order. Each guest node gets sockets of its own, with a share of the CPUs
// in proportion to its vCPUs. Within a socket, cores come before their second threads.
std::vector<HostCpu> choose_simulated_cpus(const Config& config, u32 count);

// Whether some node's vCPUs must share CPUs, although there are enough over all nodes.
bool crowds_a_node(const Config& config);

// `count` of a real host's allowed CPUs, in rising order. As on a simulated machine, they span as
// few nodes and sockets as will hold them, and there cores come before their second threads. If the
// guest has several nodes and the host has enough, they are dealt evenly from that many.
std::vector<HostCpu> choose_host_cpus(const HostLayout& allowed, u32 count, u32 guest_nodes);
// The same on this host.
std::vector<HostCpu> choose_own_cpus(std::span<const HostCpu> allowed, u32 count, u32 guest_nodes);

}  // namespace pvlab
