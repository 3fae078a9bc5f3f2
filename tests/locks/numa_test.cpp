// CNA on the simulated four-socket machine, where runs repeat exactly.
#include <gtest/gtest.h>

#include "lab/engines/run.hpp"
#include "lab/options/resolve.hpp"

namespace pvlab {
namespace {

// With constant times a fair lock would keep the order of the first arrivals, node by node.
Figures on_four_sockets(const std::string& lock) {
  const std::map<std::string, std::string> options{{"machine", "e7-8895"},
                                                   {"lock", lock},
                                                   {"vcpus", "32"},
                                                   {"nodes", "4"},
                                                   {"warm-up", "2ms"},
                                                   {"duration", "40ms"},
                                                   {"workload", "mixed:vary=100"}};
  const RunResult result = run_experiment(resolve({options}, allowed_cpus()).config, {});
  EXPECT_EQ(result.status, RunStatus::ok) << result.failure;
  return result.total;
}

TEST(FourSockets, CnaKeepsMostHandoversOnANode) {
  const Figures cna = on_four_sockets("cna");
  const Figures qspinlock = on_four_sockets("qspinlock");
  EXPECT_GT(cna.handovers.share_on_node(), 0.8);
  EXPECT_LT(qspinlock.handovers.share_on_node(), 0.5);
  EXPECT_GT(cna.acquisitions, qspinlock.acquisitions);
}

// A waiter who has just been put back can be moved aside again, at most once for each other node.
TEST(FourSockets, CnasLongestWaitFollowsItsThreshold) {
  for (const Nanos threshold : {250us, 1000us, 4000us}) {
    const Figures cna =
        on_four_sockets("cna:threshold=" + std::to_string(threshold.count()) + "ns");
    ASSERT_EQ(cna.nodes.size(), 4U);
    for (const NodeFigures& node : cna.nodes) {
      EXPECT_GT(node.longest_wait, threshold);
      EXPECT_LT(node.longest_wait, 4 * threshold);
    }
  }
}

}  // namespace
}  // namespace pvlab
