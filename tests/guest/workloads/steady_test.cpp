// What steady does on machines too large for a scripted schedule. Simulated runs are repeatable.
#include "experiments.hpp"

namespace pvlab {
namespace {

Figures on_four_sockets(const std::string& lock, Values values) {
  return figures_of_good(simulated(with(
      std::move(values), {{"lock", lock}, {"machine", "e7-8895"}, {"workload", "mixed:vary=50"}})));
}

u64 count_of(const Figures& figures, Event event) {
  return figures.events.at(static_cast<std::size_t>(event));
}

TEST(SteadyAtScale, ACrowdQueuesAtOnceAndStaysOnANodeForABatch) {
  const Values crowd{{"vcpus", "32"}};
  const Figures batching = on_four_sockets("steady", crowd);
  EXPECT_GT(ratio(count_of(batching, Event::steady_queued_at_once), batching.acquisitions), 0.95);
  EXPECT_GT(batching.handovers.share_on_node().value(), 0.97);
  EXPECT_GT(batching.fairness.value(), 0.99);
  // One handover in eight crosses in a plain round.
  EXPECT_NEAR(on_four_sockets("steady:tour=0", crowd).handovers.share_on_node().value(), 0.875,
              0.01);
}

TEST(SteadyAtScale, ACpuThatIsAloneInItsWordOfTheRowGetsItsShare) {
  EXPECT_GT(on_four_sockets("steady", {{"vcpus", "65"}}).fairness.value(), 0.99);
}

// Two CPUs cannot keep a lock between them, as the three of the first node could.
TEST(SteadyAtScale, ANodeTooSmallForABatchGetsItsShare) {
  const Values uneven{{"vcpus", "9"}, {"think", "100ns"}, {"duration", "10ms"}};
  EXPECT_GT(on_four_sockets("steady", uneven).fairness.value(), 0.99);
}

TEST(SteadyAtScale, ManyNodesMakeNoWaitLonger) {
  const Figures figures =
      figures_of_good(simulated({{"lock", "steady"},
                                 {"machine", "e7-8895:sockets=64:cores-per-socket=4"},
                                 {"vcpus", "256"},
                                 {"think", "100ns"},
                                 {"workload", "mixed:vary=50"}}));
  EXPECT_GT(count_of(figures, Event::steady_round_repeated), 0U);
  EXPECT_EQ(count_of(figures, Event::steady_head_expired), 0U);
  EXPECT_LT(figures.wait.value().max, 400us);
}

TEST(SteadyAtScale, NoHeadTimesOutOnADedicatedHostThoughRoundsRepeat) {
  const Figures figures =
      on_four_sockets("steady", {{"vcpus", "8"}, {"nodes", "2"}, {"think", "100ns"}});
  EXPECT_GT(count_of(figures, Event::steady_round_repeated), 0U);
  EXPECT_EQ(count_of(figures, Event::steady_head_expired), 0U);
}

// The queue is full of frozen waiters, and nobody knows it.
TEST(SteadyAtScale, OnAnOvercommittedHostWithoutHintsTheFallbackPays) {
  const Values blind{{"vcpus", "8"},         {"pcpus", "4"},      {"nodes", "1"},
                     {"hide", "steal-time"}, {"warm-up", "20ms"}, {"duration", "200ms"}};
  EXPECT_GT(ratio(on_four_sockets("steady", blind).acquisitions,
                  on_four_sockets("steady:wary=0", blind).acquisitions),
            1.4);
}

// No arrival reads the word here, so only the waiters' checks can find the head gone.
TEST(SteadyAtScale, APreemptedHeadCostsAFullQueueFarLessThanAnIntervalBetweenChecks) {
  const Values crowd{{"vcpus", "144"}, {"duration", "10ms"}};
  const Figures preempted =
      on_four_sockets("steady", with({{"preempt", "head:every=2ms:for=1500us"}}, crowd));
  ASSERT_GE(preempted.injected.waiter, 3U);
  EXPECT_GT(ratio(preempted.acquisitions, on_four_sockets("steady", crowd).acquisitions), 0.95);
}

TEST(SteadyAtScale, OnAnOvercommittedHostTheCpusThatStayAwakeShareANodeWhichChanges) {
  const Values crowded{{"vcpus", "64"}, {"pcpus", "32"}, {"warm-up", "20ms"}, {"duration", "80ms"}};
  const Figures preferred = on_four_sockets("steady", crowded);
  EXPECT_GT(count_of(preferred, Event::steady_kept_awake), 0U);
  EXPECT_GT(preferred.handovers.share_on_node().value(), 0.8);
  for (const NodeFigures& node : preferred.nodes) {
    EXPECT_GT(ratio(node.acquisitions, preferred.acquisitions), 0.1);
  }
  EXPECT_LT(on_four_sockets("steady:home-stay=0", crowded).handovers.share_on_node().value(), 0.5);
}

TEST(SteadyAtScale, ASleeperThatWakesOnThePreferredNodeSleepsAgainUnlessItIsNeeded) {
  const Figures figures = on_four_sockets("steady", {{"vcpus", "64"},
                                                     {"pcpus", "32"},
                                                     {"hold", "4us"},
                                                     {"warm-up", "20ms"},
                                                     {"duration", "40ms"}});
  // With that node's 16 CPUs awake, a usual wait would be 15 holds.
  EXPECT_LT(figures.wait.value().p50, 4 * 4us);
}

TEST(SteadyAtScale, ASmallNodeIsNeverPreferred) {
  const Figures figures = on_four_sockets(
      "steady", {{"vcpus", "32"}, {"pcpus", "16"}, {"warm-up", "20ms"}, {"duration", "20ms"}});
  EXPECT_GT(count_of(figures, Event::steady_sleep), 0U);
  EXPECT_EQ(count_of(figures, Event::steady_kept_awake), 0U);
}

}  // namespace
}  // namespace pvlab
