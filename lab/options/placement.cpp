#include "placement.hpp"

#include <algorithm>
#include <map>
#include <set>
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

// The allowed CPUs that share both a node and a socket, or only a node.
struct Domain {
  u32 socket = 0;
  u32 cores = 0;
  // Each with its number among its core's threads, and sorted by that.
  std::vector<std::pair<u32, HostCpu>> cpus;
};

std::vector<Domain> domains_of(const HostLayout& allowed, bool parts_sockets) {
  std::map<std::pair<NodeId, u32>, Domain> by_place;
  std::map<u32, u32> threads_of_core;
  for (const CpuPlace& place : allowed) {
    Domain& domain = by_place[{place.node, parts_sockets ? place.socket : 0}];
    const u32 thread = threads_of_core[place.core]++;
    domain.socket = place.socket;
    domain.cores += thread == 0 ? 1 : 0;
    domain.cpus.emplace_back(thread, place.cpu);
  }
  std::vector<Domain> domains;
  for (auto& [place, domain] : by_place) {
    std::ranges::sort(domain.cpus);
    domains.push_back(std::move(domain));
  }
  return domains;
}

// The fewest that hold `count` CPUs, taken `at_a_time`.
std::vector<Domain> fewest_domains(std::vector<Domain> domains, u32 count, u32 at_a_time) {
  const std::size_t share = divided_up(count, at_a_time);
  std::ranges::stable_sort(domains, std::greater{}, [&](const Domain& domain) {
    return std::pair(std::min(domain.cpus.size(), share),
                     std::min<std::size_t>(domain.cores, share));
  });
  if (at_a_time == 1) {
    std::map<u32, std::size_t> of_socket;
    for (const Domain& domain : domains) {
      of_socket[domain.socket] += domain.cpus.size();
    }
    // If one node is too small, its socket's other nodes come next.
    if (domains.front().cpus.size() < count) {
      std::ranges::stable_sort(domains, std::greater{}, [&](const Domain& domain) {
        return std::pair(std::min(of_socket[domain.socket], share), -i64{domain.socket});
      });
    }
  }
  std::size_t taken = 0;
  for (std::size_t room = 0; taken < domains.size() && (room < count || taken % at_a_time != 0);) {
    room += domains[taken++].cpus.size();
  }
  domains.resize(taken);
  return domains;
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

std::vector<HostCpu> choose_host_cpus(const HostLayout& allowed, u32 count, u32 guest_nodes) {
  std::set<NodeId> nodes;
  for (const CpuPlace& place : allowed) {
    nodes.insert(place.node);
  }
  const bool keeps_nodes_apart = guest_nodes > 1 && nodes.size() >= guest_nodes;
  const std::vector<Domain> domains = fewest_domains(domains_of(allowed, !keeps_nodes_apart), count,
                                                     keeps_nodes_apart ? guest_nodes : 1);
  // Guest nodes are of one size, so for them even shares matter more than distinct cores.
  std::vector<std::tuple<u32, std::size_t, HostCpu>> ranked;
  for (const Domain& domain : domains) {
    for (std::size_t index = 0; index < domain.cpus.size(); ++index) {
      const auto [thread, cpu] = domain.cpus[index];
      ranked.emplace_back(keeps_nodes_apart ? 0 : thread, index, cpu);
    }
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<HostCpu> chosen;
  for (u32 index = 0; index < count; ++index) {
    chosen.push_back(std::get<HostCpu>(ranked[index]));
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

std::vector<HostCpu> choose_own_cpus(std::span<const HostCpu> allowed, u32 count, u32 guest_nodes) {
  // Reading a large host's layout would show in a short image's time.
  if (count == 1 || count == allowed.size()) {
    return {allowed.begin(), allowed.begin() + count};
  }
  const HostLayout listed = restricted_to(own_layout(), allowed);
  return choose_host_cpus(listed.size() == allowed.size() ? listed : flat_layout(allowed), count,
                          guest_nodes);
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
