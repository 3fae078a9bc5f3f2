#include <gtest/gtest.h>

#include <set>

#include "scheduled_host.hpp"

namespace pvlab::test {
namespace {

constexpr double slice_ms = 3;

SchedulerSettings pinned(SchedulerSettings settings) {
  settings.pinned = true;
  return settings;
}

SchedulerSettings all_on_first(u32 vcpus, u32 pcpus) {
  SchedulerSettings settings = spread(vcpus, 1);
  settings.pcpu_nodes.resize(pcpus);
  return settings;
}

// The neighbour of a vCPU, with two to a pCPU.
VcpuId neighbour(VcpuId vcpu, u32 pcpus) { return VcpuId{(number(vcpu) + pcpus) % (2 * pcpus)}; }

TEST(Slices, AVcpuWithAPcpuToItselfGetsNoTimer) {
  const ScheduledHost host(spread(2, 2));
  EXPECT_EQ(host.running_on(0), v0);
  EXPECT_EQ(host.running_on(1), v1);
  EXPECT_EQ(host.engine.on(0).until, never);
  EXPECT_EQ(host.engine.on(1).until, never);
}

TEST(Slices, AllButTheFirstHaveTheSetLengthEvenWithLateTimers) {
  for (const Nanos lateness : {0us, 40us}) {
    SchedulerSettings settings = spread(3, 1);
    settings.slice = 500us;
    ScheduledHost host(settings);
    host.engine.set_lateness(lateness);
    host.engine.run_for(100ms);
    for (const auto& spells : host.spells) {
      EXPECT_GT(spells.size(), 100U);
      for (const ScheduledHost::Spell& spell : spells) {
        if (spell.state == VcpuState::running && spell.time.start > Instant{}) {
          EXPECT_EQ(spell.time.length(), 500us + lateness);
        }
      }
    }
  }
}

TEST(Slices, PcpusAreOutOfStepInAWayThatTheSeedDecides) {
  const auto first_ends = [](u64 seed) {
    const ScheduledHost host(spread(4, 2, seed));
    return std::pair{host.engine.on(0).until, host.engine.on(1).until};
  };
  EXPECT_NE(first_ends(1).first, first_ends(1).second);
  EXPECT_EQ(first_ends(1), first_ends(1));
  EXPECT_NE(first_ends(1), first_ends(2));
}

TEST(Shares, AreEqualToWithinASlice) {
  for (const auto& [vcpus, pcpus] : {std::pair{2, 1}, {5, 1}, {4, 2}, {64, 4}}) {
    ScheduledHost host(spread(vcpus, pcpus));
    host.engine.run_for(1s);
    for (const VcpuId vcpu : host.spells.ids()) {
      EXPECT_NEAR(host.run_ms(vcpu), 1000.0 * pcpus / vcpus, slice_ms);
    }
  }
}

TEST(Shares, ALongSleepEarnsOneSliceAtMost) {
  ScheduledHost host(spread(2, 1));
  host.halt(v0);
  host.engine.run_for(1s);
  const Instant woken = host.now();
  host.wake(v0);
  host.engine.run_for(60ms);
  EXPECT_NEAR(host.run_ms(v0, woken), 30, 2 * slice_ms);
}

TEST(Shares, AMovedVcpuIsNotOwedTheTimeThatItsNewNeighbourRanAlone) {
  // vCPUs 1 and 3 share pCPU 1; with 3 halted, nothing makes that pCPU dispatch for a second.
  ScheduledHost host(spread(5, 2));
  host.halt(v2);
  host.halt(VcpuId{3});
  host.engine.run_for(1s);
  const Instant woken = host.now();
  host.wake(v2);
  host.engine.run_for(120ms);
  for (const u32 vcpu : {0, 1, 2, 4}) {
    EXPECT_NEAR(host.run_ms(VcpuId{vcpu}, woken), 60, 3 * slice_ms) << vcpu;
  }
}

TEST(Balance, EveryIdlePcpuTakesAWaitingVcpuAtOnce) {
  ScheduledHost host(all_on_first(4, 4));
  // After a restart only the first pCPU has a reason of its own to dispatch.
  for (const VcpuId vcpu : host.spells.ids()) {
    host.engine.exit(vcpu, [&] { host.scheduler.stop(vcpu, host.now()); });
  }
  host.scheduler.restart(host.now());
  host.engine.deliver_pokes();
  std::set<VcpuId> running;
  for (u32 pcpu = 0; pcpu < 4; ++pcpu) {
    running.insert(host.running_on(pcpu));
  }
  EXPECT_EQ(running.size(), 4U);
}

TEST(Balance, APcpuThatFallsIdleTakesTheWaitingVcpu) {
  ScheduledHost host(spread(3, 2));
  const VcpuId waiting = host.running_on(0) == v0 ? v2 : v0;
  host.halt(v1);
  EXPECT_EQ(host.running_on(1), waiting);
}

TEST(Balance, UnevenQueuesEvenOut) {
  ScheduledHost host(all_on_first(8, 2));
  host.engine.run_for(30ms);
  const Instant settled = host.now();
  host.engine.run_for(400ms);
  for (const VcpuId vcpu : host.spells.ids()) {
    EXPECT_NEAR(host.run_ms(vcpu, settled), 100, 2 * slice_ms);
  }
}

TEST(Balance, NoVcpuLeavesItsPinOrItsNode) {
  SchedulerSettings two_nodes = all_on_first(3, 2);
  two_nodes.pcpu_nodes[PcpuId{1}] = NodeId{1};
  for (const SchedulerSettings& settings : {pinned(all_on_first(3, 2)), two_nodes}) {
    ScheduledHost host(settings);
    host.engine.run_for(90ms);
    EXPECT_FALSE(host.engine.on(1).vcpu);
    EXPECT_NEAR(host.run_ms(v0), 30, slice_ms);
  }
}

TEST(Halt, GivesThePcpuAwayUntilAWakeUpTakesItBack) {
  ScheduledHost host(spread(2, 1));
  host.halt(v0);
  EXPECT_EQ(host.running_on(0), v1);
  host.engine.run_for(50ms);
  host.wake(v0);
  EXPECT_EQ(host.running_on(0), v0);
  EXPECT_EQ(host.time_in(VcpuState::halted, v0), 50ms);
}

TEST(Halt, EndsAtItsTimerUnlessAWakeUpCancelsThat) {
  ScheduledHost host(spread(1, 1));
  host.halt(v0, Instant{5ms});
  host.engine.run_for(10ms);
  EXPECT_EQ(host.time_in(VcpuState::halted, v0), 5ms);
  host.halt(v0, Instant{15ms});
  host.wake(v0);
  host.halt(v0);
  host.engine.run_for(10ms);
  EXPECT_EQ(host.scheduler.state(v0), VcpuState::halted);
}

TEST(Halt, AWokenVcpuPrefersAnIdlePcpuToItsBusyOne) {
  ScheduledHost host(spread(3, 2));
  host.halt(v0);
  host.halt(v1);
  host.wake(v0);
  EXPECT_EQ(host.running_on(0), v2);
  EXPECT_EQ(host.running_on(1), v0);
}

TEST(Halt, PollingDoublesFrom10To200MicrosecondsAndStopsAfterALongHalt) {
  ScheduledHost host(spread(1, 1));
  const auto poll_window_of_halt = [&](Nanos length) {
    host.halt(v0);
    const Nanos window = host.engine.on(0).poll_until - host.now();
    host.engine.run_for(length);
    host.wake(v0);
    return window;
  };
  for (const Nanos expected : {0us, 10us, 20us, 40us, 80us, 160us, 200us, 200us}) {
    EXPECT_EQ(poll_window_of_halt(190us), expected);
  }
  EXPECT_EQ(poll_window_of_halt(1ms), 200us);
  EXPECT_EQ(poll_window_of_halt(1ms), 0us);
}

TEST(Yield, TheTargetRunsInTheYieldersPlace) {
  for (const u32 targets_pcpu : {0, 1}) {
    ScheduledHost host(spread(4, 2));
    const VcpuId yielder = host.running_on(0);
    const VcpuId bystander = host.running_on(1);
    const VcpuId target = neighbour(host.running_on(targets_pcpu), 2);
    EXPECT_TRUE(host.yield_to(yielder, target));
    EXPECT_EQ(host.running_on(0), target);
    EXPECT_EQ(host.running_on(1), bystander);
    EXPECT_EQ(host.scheduler.state(yielder), VcpuState::runnable);
  }
}

TEST(Yield, APinnedTargetRunsOnItsOwnPcpu) {
  ScheduledHost host(pinned(spread(4, 2)));
  const VcpuId target = neighbour(host.running_on(1), 2);
  EXPECT_TRUE(host.yield_to(host.running_on(0), target));
  EXPECT_EQ(host.running_on(1), target);
}

TEST(Yield, DoesNothingUnlessTheTargetIsRunnable) {
  ScheduledHost host(spread(4, 4));
  host.halt(v2);
  host.suspend(VcpuId{3}, 1ms);
  for (const VcpuId target : host.spells.ids()) {
    EXPECT_FALSE(host.yield_to(v0, target));
    EXPECT_EQ(host.running_on(0), v0);
  }
}

TEST(Yield, TwoThatYieldToEachOtherCannotShutOutAThird) {
  ScheduledHost host(spread(3, 1));
  while (host.now() < Instant{300ms}) {
    host.engine.run_for(100us);
    if (const VcpuId running = host.running_on(0); running != v2) {
      host.yield_to(running, running == v0 ? v1 : v0);
    }
  }
  EXPECT_NEAR(host.run_ms(v2), 100, 2 * slice_ms);
}

TEST(Yield, YieldsFromAnotherPcpuCannotShutOutAThird) {
  ScheduledHost host(pinned(spread(6, 2)));
  const VcpuId third{5};
  while (host.now() < Instant{300ms}) {
    host.engine.run_for(100us);
    if (const VcpuId running = host.running_on(1); running != third) {
      host.yield_to(host.running_on(0), running == v1 ? VcpuId{3} : v1);
    }
  }
  EXPECT_NEAR(host.run_ms(third), 100, 2 * slice_ms);
}

TEST(Suspension, HoldsAVcpuOffEvenAnIdlePcpuForExactlyItsLength) {
  ScheduledHost host(spread(1, 2));
  host.suspend(v0, 2ms);
  host.engine.run_for(2ms - 1ns);
  EXPECT_FALSE(host.engine.place_of(v0));
  host.engine.run_for(1ns);
  EXPECT_EQ(host.running_on(0), v0);
}

TEST(Suspension, ARunningVcpuResumesOnTimeWithTheRestOfItsSlice) {
  ScheduledHost host(spread(2, 1));
  const VcpuId victim = host.running_on(0);
  const Instant slice_end = host.engine.on(0).until;
  host.suspend(victim, 1ms);
  EXPECT_EQ(host.running_on(0), neighbour(victim, 1));
  host.engine.run_for(1ms);
  EXPECT_EQ(host.running_on(0), victim);
  EXPECT_EQ(host.engine.on(0).until, slice_end + 1ms);
}

TEST(Suspension, IsNotPaidBack) {
  ScheduledHost host(spread(2, 1));
  const VcpuId queued = neighbour(host.running_on(0), 1);
  host.suspend(queued, 100ms);
  host.engine.run_for(160ms);
  EXPECT_EQ(host.time_in(VcpuState::suspended, queued), 100ms);
  EXPECT_NEAR(host.run_ms(queued), 30, slice_ms);
}

}  // namespace
}  // namespace pvlab::test
