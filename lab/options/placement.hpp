// Which CPUs of a simulated machine a run gets.
#pragma once

#include <vector>

#include "lab/experiment/config.hpp"

namespace pvlab {

u32 sockets_in_use(const Config& config);

// `count` CPUs, in rising order. Each guest node gets sockets of its own, with a share of the CPUs
// in proportion to its vCPUs. Within a socket, cores come before their second threads.
std::vector<HostCpu> choose_simulated_cpus(const Config& config, u32 count);

// Whether some node's vCPUs must share CPUs, although there are enough over all nodes.
bool crowds_a_node(const Config& config);

// On a real host: the first `count` allowed CPUs, but dealt evenly from the host's nodes if the
// guest has several and the host has enough.
std::vector<HostCpu> choose_host_cpus(std::span<const HostCpu> allowed, u32 count, u32 guest_nodes,
                                      NodeId (*node_of_cpu)(HostCpu));

}  // namespace pvlab
