#include <fmt/core.h>

#include <functional>

#include "described_host.hpp"
#include "lab/options/placement.hpp"
#include "lab/results/report/host_facts.hpp"
#include "lab/text/cpu_list.hpp"

namespace pvlab {
namespace {

class CpuChoice : public DescribedHost {
 protected:
  using Rule = std::function<u32(u32 cpu)>;

  void describe(u32 count, const Rule& core, const Rule& socket, const Rule& node) {
    for (u32 cpu = 0; cpu < count; ++cpu) {
      std::vector<HostCpu> siblings;
      for (u32 other = 0; other < count; ++other) {
        if (core(other) == core(cpu)) {
          siblings.push_back(HostCpu{other});
        }
      }
      put(fmt::format("cpu{}/topology/thread_siblings_list", cpu), spell_cpu_list(siblings));
      put(fmt::format("cpu{}/topology/physical_package_id", cpu), std::to_string(socket(cpu)));
      put(fmt::format("cpu{}/node{}/distance", cpu, node(cpu)), "10");
    }
    layout = read_layout(root());
  }
  // Two sockets of four cores. CPUs alternate between them, and 8-15 are the second threads.
  void describe_alternating_sockets() {
    const auto side = [](u32 cpu) { return cpu % 2; };
    describe(
        16, [](u32 cpu) { return cpu % 8; }, side, side);
  }
  void allow(const std::string& list) {
    std::vector<HostCpu> all;
    for (const CpuPlace& place : layout) {
      all.push_back(place.cpu);
    }
    layout = restricted_to(layout, parse_cpu_list(list, all));
  }
  [[nodiscard]] std::string choice(u32 count, u32 guest_nodes = 1) const {
    return spell_cpu_list(choose_host_cpus(layout, count, guest_nodes));
  }

  HostLayout layout;
};

TEST_F(CpuChoice, TakesCoresBeforeTheirSecondThreads) {
  const auto only = [](u32 /*cpu*/) { return 0U; };
  describe(
      8, [](u32 cpu) { return cpu / 2; }, only, only);
  EXPECT_EQ(choice(2), "0,2");
  EXPECT_EQ(choice(4), "0,2,4,6");
  EXPECT_EQ(choice(5), "0-2,4,6");
  EXPECT_EQ(choice(2, 2), "0,2") << "the guest's nodes are only labels here";
}

TEST_F(CpuChoice, FillsOneSocketBeforeItCrosses) {
  describe_alternating_sockets();
  EXPECT_EQ(choice(4), "0,2,4,6");
  EXPECT_EQ(choice(6), "0,2,4,6,8,10");
  EXPECT_EQ(choice(10), "0-9") << "once it must cross, it takes every core";
}

TEST_F(CpuChoice, KeepsToOneSocketOfAHostWithoutNodes) {
  describe(
      8, [](u32 cpu) { return cpu; }, [](u32 cpu) { return cpu % 2; }, [](u32) { return 0U; });
  EXPECT_EQ(choice(3), "0,2,4");
}

TEST_F(CpuChoice, CrossesNodesWithinASocketFirst) {
  describe(
      16, [](u32 cpu) { return cpu; }, [](u32 cpu) { return cpu / 4 % 2; },
      [](u32 cpu) { return cpu / 4; });
  EXPECT_EQ(choice(4), "0-3");
  EXPECT_EQ(choice(6), "0-2,8-10");
}

TEST_F(CpuChoice, PassesOverASocketOfWhichTooLittleIsAllowed) {
  describe_alternating_sockets();
  allow("0-1,3,5,8");
  EXPECT_EQ(choice(2), "1,3") << "0 and 8 are one core";
  EXPECT_EQ(choice(3), "1,3,5");
  EXPECT_EQ(choice(4), "0-1,3,5");
}

TEST_F(CpuChoice, GivesEachGuestNodeAHostNode) {
  describe(
      16, [](u32 cpu) { return cpu / 2; }, [](u32 cpu) { return cpu / 8; },
      [](u32 cpu) { return cpu / 4; });
  EXPECT_EQ(choice(2, 5), "0,2");
  EXPECT_EQ(choice(4, 4), "0,4,8,12");
  const VmmSettings config{.shape = {1, 4}, .nodes = 2, .cpus = choose_host_cpus(layout, 4, 2)};
  EXPECT_EQ(spell_cpu_list(config.cpus), "0,2,4,6");

  IdVector<PcpuId, NodeId> nodes;
  for (const CpuPlace& place : restricted_to(layout, config.cpus)) {
    nodes.push_back(place.node);
  }
  const IdVector<VcpuId, PcpuId> homes = hypervisor_settings(config, nodes).scheduler.homes;
  for (const VcpuId vcpu : homes.ids()) {
    EXPECT_EQ(nodes[homes[vcpu]], guest_node(config, config.shape.cpu_of(vcpu)));
  }
}

TEST_F(CpuChoice, AlwaysGivesAsManyDistinctAllowedCpusAsAskedFor) {
  describe_alternating_sockets();
  allow("0-3,5,7-9,11,15");
  for (u32 nodes = 1; nodes <= 3; ++nodes) {
    for (u32 count = 1; count <= layout.size(); ++count) {
      EXPECT_EQ(restricted_to(layout, choose_host_cpus(layout, count, nodes)).size(), count);
    }
  }
}

TEST_F(CpuChoice, IsDescribed) {
  describe_alternating_sockets();
  EXPECT_EQ(describe_cpus(choose_host_cpus(layout, 5, 1), layout),
            "CPUs 0,2,4,6,8 (4 cores, 1 socket, 1 node)");
  EXPECT_EQ(describe_cpus(choose_host_cpus(layout, 2, 2), layout),
            "CPUs 0-1 (2 cores, 2 sockets, 2 nodes)");
  EXPECT_EQ(describe_cpus(std::vector{HostCpu{3}}, layout), "CPU 3");
  EXPECT_EQ(describe_cpus(std::vector{HostCpu{3}, HostCpu{16}}, layout), std::nullopt);
}

}  // namespace
}  // namespace pvlab
