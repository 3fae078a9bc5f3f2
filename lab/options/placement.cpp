#include "placement.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace pvlab {
namespace {

constexpr u32 divided_up(u32 total, u32 parts) { return (total + parts - 1) / parts; }

// The engines cut both the vCPUs and the sockets in use into one block for each guest node.
constexpr u32 block_of(u32 index, u32 count, u32 blocks) { return index * blocks / count; }
constexpr u32 block_size(u32 block, u32 count, u32 blocks) {
  return divided_up((block + 1) * count, blocks) - divided_up(block * count, blocks);
}

// With fewer sockets than nodes, the engines keep no node apart.
u32 separate_nodes(const Config& config, u32 sockets) {
  return config.nodes <= sockets ? config.nodes : 1;
}

std::map<NodeId, u32> cpus_by_socket(const Config& config) {
  std::map<NodeId, u32> counts;
  for (const HostCpu cpu : config.cpus) {
    ++counts[config.machine->topology.socket_of(cpu)];
  }
  return counts;
}

}  // namespace

u32 sockets_in_use(const Config& config) { return static_cast<u32>(cpus_by_socket(config).size()); }

std::vector<HostCpu> choose_simulated_cpus(const Config& config, u32 count) {
  const Topology& topology = config.machine->topology;
  const u32 capacity = topology.cpus() / topology.sockets;
  const u32 vcpus = config.shape.vcpus_per_vm;
  const u32 largest_share = divided_up(count * divided_up(vcpus, config.nodes), vcpus);
  const u32 sockets =
      std::min({topology.sockets, count, config.nodes * divided_up(largest_share, capacity)});
  const u32 nodes = separate_nodes(config, sockets);

  // Each CPU goes to the node with the fewest for its vCPUs, and there to the emptiest socket.
  std::vector<u32> of_socket(sockets);
  std::vector<u32> of_node(nodes);
  const auto supply = [&](u32 socket) {
    const u32 node = block_of(socket, sockets, nodes);
    return std::tuple(of_socket[socket] != 0, of_socket[socket] == capacity,
                      static_cast<double>(of_node[node]) / block_size(node, vcpus, nodes),
                      of_socket[socket]);
  };
  std::vector<HostCpu> cpus;
  while (cpus.size() < count) {
    u32 socket = 0;
    for (u32 other = 1; other < sockets; ++other) {
      socket = supply(other) < supply(socket) ? other : socket;
    }
    ++of_node[block_of(socket, sockets, nodes)];
    const u32 index = of_socket[socket]++;
    const u32 thread = index / topology.cores_per_socket;
    const u32 core = socket * topology.cores_per_socket + index % topology.cores_per_socket;
    cpus.push_back(HostCpu{thread * topology.cores() + core});
  }
  std::sort(cpus.begin(), cpus.end());
  return cpus;
}

std::vector<HostCpu> choose_host_cpus(std::span<const HostCpu> allowed, u32 count, u32 guest_nodes,
                                      NodeId (*node_of_cpu)(HostCpu)) {
  std::map<NodeId, std::vector<HostCpu>> by_node;
  if (guest_nodes > 1) {
    for (const HostCpu cpu : allowed) {
      by_node[node_of_cpu(cpu)].push_back(cpu);
    }
  }
  if (by_node.size() < guest_nodes) {
    return {allowed.begin(), allowed.begin() + count};
  }
  // One host node for each guest node, and further ones only when those are full.
  std::vector<std::tuple<u32, u32, HostCpu>> ranked;
  u32 node_index = 0;
  for (const auto& [node, cpus] : by_node) {
    for (u32 index = 0; index < cpus.size(); ++index) {
      ranked.emplace_back(node_index / guest_nodes, index, cpus[index]);
    }
    ++node_index;
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<HostCpu> chosen;
  for (u32 index = 0; index < count; ++index) {
    chosen.push_back(std::get<HostCpu>(ranked[index]));
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

bool crowds_a_node(const Config& config) {
  const u32 sockets = sockets_in_use(config);
  const u32 nodes = separate_nodes(config, sockets);
  std::vector<u32> of_node(nodes);
  u32 index = 0;
  for (const auto& [socket, count] : cpus_by_socket(config)) {
    of_node[block_of(index++, sockets, nodes)] += count;
  }
  for (u32 node = 0; node < nodes; ++node) {
    if (of_node[node] < config.shape.vms * block_size(node, config.shape.vcpus_per_vm, nodes)) {
      return config.shape.total_vcpus() <= config.cpus.size();
    }
  }
  return false;
}

}  // namespace pvlab
