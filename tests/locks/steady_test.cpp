// The rules of steady, each under a schedule written for it.
#include "locks/steady.hpp"

#include "scripted_lock.hpp"

namespace pvlab::test {
namespace {

using testing::ElementsAre;

constexpr u32 word_of(u32 owner, u32 head) {
  return steady::owned_by(CpuId{owner}) | steady::headed_by(CpuId{head});
}

// CPU 0 holds the lock, and CPU 1 is the head.
struct Headed : ScriptedLock<Steady<CheckPlatform>> {
  explicit Headed(const check::Scenario& vm = {.cpus = 6}) : ScriptedLock(vm) {
    settings().tries = 0;  // so that a head watches the word at once
    arrive(0);
    arrive(1);
  }

  void enqueue(std::initializer_list<u32> cpus) {
    for (const u32 cpu : cpus) {
      EXPECT_EQ(arrive(cpu), Stop::spinning);
    }
  }
  Stop exhaust(u32 cpu) {
    time_out(cpu);
    return run(cpu);
  }
  bool tries(u32 cpu) {
    bool has_lock = false;
    if (run(cpu, [&] { has_lock = subject.try_lock(); }) == Stop::spinning) {
      EXPECT_EQ(exhaust(cpu), Stop::idle);
    }
    return has_lock;
  }
};

TEST(Steady, TheWordNamesOwnerAndHeadAndEndsAsZero) {
  Headed lock;
  EXPECT_EQ(lock.word(), word_of(0, 1));
  EXPECT_EQ(lock.total(Event::steady_queued), 0);
  lock.enqueue({2});
  EXPECT_EQ(lock.word(), word_of(0, 1));
  lock.hand_over();
  EXPECT_EQ(lock.word(), word_of(1, 2));
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 2));
  EXPECT_EQ(lock.word(), 0);
}

TEST(Steady, ANewHeadPollsWithTheCasBeforeItWatchesTheWord) {
  ScriptedLock<Steady<CheckPlatform>> lock({.cpus = 2});
  lock.arrive(0);
  lock.arrive(1);
  lock.release(0);
  EXPECT_EQ(lock.where(1), Stop::spinning);
  lock.time_out(1);
  EXPECT_EQ(lock.run(1), Stop::idle);
}

TEST(Steady, AHeadStopsPollingWithTheCasWhenItsWindowEnds) {
  ScriptedLock<Steady<CheckPlatform>> lock({.cpus = 2});
  lock.arrive(0);
  lock.arrive(1);
  lock.advance_clock(lock.settings().try_window_ns);
  lock.run(1);
  lock.release(0);
  EXPECT_EQ(lock.run(1), Stop::idle);
}

TEST(Steady, NoGapBetweenTriesLeavesTheLockFreeForTheGrace) {
  ScriptedLock<Steady<CheckPlatform>> lock({.cpus = 2});
  lock.settings().try_gap_ns = 1'000'000'000;
  lock.arrive(0);
  lock.arrive(1);
  lock.release(0);
  lock.advance_clock(lock.settings().grace_ns / 2);
  EXPECT_EQ(lock.run(1), Stop::idle);
}

TEST(Steady, AHeadThatIsReplacedAsItClaimsLeavesTheNewHeadItsTurn) {
  Headed lock;
  lock.settings().tries = 1000;
  lock.advance_clock(lock.settings().steal_window_ns);
  lock.run_until(1, Event::steady_claim);
  lock.set_preempted(1, true);
  lock.enqueue({2});
  lock.set_preempted(1, false);
  lock.release(0);
  lock.run(1);
  EXPECT_EQ(lock.exhaust(1), Stop::spinning);
  EXPECT_EQ(lock.word() & ~steady::claimed, steady::headed_by(CpuId{2}));
}

TEST(Steady, TurnsGoNodeByNodeHoweverTheCpusAreNumbered) {
  Headed lock({.cpus = 8, .nodes = {0, 1, 0, 1, 0, 1, 0, 1}});
  lock.enqueue({6, 7, 2, 5, 4, 3});
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 3, 5, 7, 2, 4, 6));
}

TEST(Steady, CpusThatKeepReturningGetOneTurnEachBeforeAWaiterOnAnotherNode) {
  Headed lock({.cpus = 4, .nodes = {0, 0, 0, 1}});
  lock.enqueue({3, 2});
  for (int turn = 0; turn < 5; ++turn) {
    const u32 holder = lock.served.back();
    lock.hand_over();
    lock.enqueue({holder});
  }
  EXPECT_THAT(lock.served, ElementsAre(0, 1, 2, 3, 0, 1));
}

// All CPUs have come back to the queue often enough to expect it. CPU 0 holds the lock again.
struct Regulars : Headed {
  explicit Regulars(const check::Scenario& vm) : Headed(vm) {
    settings().tour_ns = 0;
    settings().look_period_ns = 1'000'000'000;
    for (u32 cpu = 2; cpu < vm.cpus; ++cpu) {
      enqueue({cpu});
    }
    turns(3 * vm.cpus);
  }

  // Returns the holders, each of which comes straight back.
  std::vector<u32> turns(u32 count) {
    std::vector<u32> holders;
    while (holders.size() < count) {
      const u32 holder = served.back();
      hand_over();
      enqueue({holder});
      holders.push_back(served.back());
    }
    return holders;
  }
};

TEST(Steady, ACpuThatKeepsFindingAQueueJoinsItWithoutTryingTheWord) {
  Regulars lock({.cpus = 4});
  const u64 before = lock.count(0, Event::steady_queued_at_once);
  lock.release(0);
  EXPECT_EQ(lock.arrive(0), Stop::spinning);  // any other arrival would steal
  EXPECT_EQ(lock.word(), steady::headed_by(CpuId{1}));
  EXPECT_EQ(lock.count(0, Event::steady_queued_at_once), before + 1);
}

TEST(Steady, ACpuThatFindsTheQueueGoneGetsTheLockAndReturnsToTheFastPath) {
  Regulars lock({.cpus = 4});
  lock.drain();
  const u64 before = lock.count(0, Event::steady_queued_at_once);
  for (int time = 0; time < 3; ++time) {
    EXPECT_EQ(lock.arrive(0), Stop::idle);
    lock.release(0);
  }
  EXPECT_EQ(lock.count(0, Event::steady_queued_at_once), before + 1);
}

TEST(Steady, AJoinerDoesNotRelyOnAPreemptedWaiter) {
  Regulars lock({.cpus = 4});
  lock.set_preempted(3, true);
  lock.drain();
  EXPECT_EQ(lock.word(), 0);
  EXPECT_EQ(lock.arrive(0), Stop::idle);
}

TEST(Steady, AJoinerDoesNotRelyOnAWaiterForAnotherLockOfItsRow) {
  Regulars lock({.cpus = 4});
  lock.drain();
  lock.settings().rows = 1;
  auto& other = lock.lock<Steady<CheckPlatform>>(1);
  for (const u32 cpu : {1, 2, 3}) {
    lock.run(cpu, [&] { other.lock(); });
  }
  EXPECT_EQ(lock.arrive(0), Stop::idle);
}

const check::Scenario two_even_nodes{.cpus = 8, .nodes = {0, 0, 0, 0, 1, 1, 1, 1}};

TEST(Steady, ANumaBatchLastsForItsNodesShareOfTheTime) {
  Regulars lock(two_even_nodes);
  lock.settings().tour_ns = 8'000'000;
  EXPECT_THAT(lock.turns(11), ElementsAre(1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7));
  lock.advance_clock(3'000'000);
  EXPECT_THAT(lock.turns(8), ElementsAre(4, 5, 6, 7, 4, 5, 6, 7));
  lock.advance_clock(1'000'000);
  EXPECT_THAT(lock.turns(9), ElementsAre(4, 5, 6, 7, 0, 1, 2, 3, 0));
}

// Shortening `tour` has the effect of a batch that was begun by a clock far ahead.
TEST(Steady, ABatchThatWouldEndTooLateIsCutToItsLength) {
  Regulars lock(two_even_nodes);
  lock.settings().tour_ns = 1'000'000'000;
  EXPECT_THAT(lock.turns(11), ElementsAre(1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7));
  lock.settings().tour_ns = 2'000'000;
  EXPECT_THAT(lock.turns(4), ElementsAre(4, 5, 6, 7));
  lock.advance_clock(1'000'000);
  EXPECT_THAT(lock.turns(5), ElementsAre(4, 5, 6, 7, 0));
}

TEST(Steady, NoNodeGetsABatchWhileAnotherCannotUseItsOwn) {
  Regulars lock({.cpus = 6, .nodes = {0, 0, 0, 0, 0, 1}});
  lock.settings().tour_ns = 6'000'000;
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(lock.turns(6), ElementsAre(1, 2, 3, 4, 5, 0));
  }
}

TEST(Steady, AWaiterThatHadToReplaceTheHeadTriesTheWordNextTime) {
  Regulars lock({.cpus = 4});
  lock.release(0);
  lock.exhaust(3);
  ASSERT_EQ(lock.exhaust(3), Stop::idle);
  ASSERT_EQ(lock.count(3, Event::steady_head_expired), 1);
  lock.release(3);
  const u64 before = lock.count(3, Event::steady_queued_at_once);
  lock.arrive(3);
  EXPECT_EQ(lock.count(3, Event::steady_queued_at_once), before);
}

TEST(Steady, ArrivalsStealUntilTheHeadClaims) {
  Headed lock;
  lock.release(0);
  EXPECT_EQ(lock.arrive(2), Stop::idle);
  EXPECT_EQ(lock.count(2, Event::steady_steal), 1);
  lock.run(1);
  lock.exhaust(1);
  EXPECT_EQ(lock.word(), word_of(2, 1) | steady::claimed);
  lock.release(2);
  EXPECT_EQ(lock.arrive(3), Stop::spinning);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 2, 1, 3));
}

TEST(Steady, AFrozenHeadsClaimTimesOutWithoutAnyHint) {
  Headed lock;
  lock.exhaust(1);
  lock.enqueue({2});
  lock.release(0);
  EXPECT_EQ(lock.exhaust(2), Stop::spinning);  // its check finds the lock free
  EXPECT_EQ(lock.exhaust(2), Stop::idle);      // and the grace runs out
  EXPECT_EQ(lock.count(2, Event::steady_head_expired), 1);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 2, 1));
  EXPECT_EQ(lock.word(), 0);
}

TEST(Steady, AHeadThatNeverClaimsIsReplacedAtTheSecondCheck) {
  Headed lock;
  lock.enqueue({2});
  lock.exhaust(2);
  lock.exhaust(2);
  EXPECT_EQ(lock.word(), word_of(0, 1));
  lock.exhaust(2);  // the time in which a running head would have claimed
  EXPECT_EQ(lock.word(), word_of(0, 2));
}

TEST(Steady, AHeadThatIsWatchedForItsClaimMayLeaveTheLockFreeOnlyForTheGrace) {
  Headed lock;
  lock.settings().steal_window_ns = 1'000'000'000;
  lock.enqueue({2});
  lock.exhaust(2);
  lock.exhaust(2);
  lock.release(0);
  EXPECT_EQ(lock.run(2), Stop::spinning);
  lock.advance_clock(lock.settings().grace_ns);
  EXPECT_EQ(lock.run(2), Stop::idle);
}

TEST(Steady, AHeadThatClaimsSoonAfterTheSecondCheckKeepsItsPlace) {
  Headed lock;
  lock.enqueue({2});
  lock.exhaust(2);
  lock.exhaust(2);
  lock.exhaust(1);
  lock.run(2);
  lock.exhaust(2);
  EXPECT_EQ(lock.word(), word_of(0, 1) | steady::claimed);
  EXPECT_EQ(lock.total(Event::steady_head_expired), 0);
}

TEST(Steady, AHeadThatHasClaimedKeepsItsPlaceThroughALongHold) {
  Headed lock;
  lock.exhaust(1);
  lock.enqueue({2});
  for (int checks = 0; checks < 4; ++checks) {
    lock.exhaust(2);
  }
  EXPECT_EQ(lock.word(), word_of(0, 1) | steady::claimed);
}

// On a host without hints, CPU 2 has seen so many heads time out. Now CPU 0 holds the lock again.
struct Unhinted : Headed {
  static check::Scenario vm() {
    check::Scenario vm{.cpus = 3};
    vm.hidden.add(Feature::steal_time);
    return vm;
  }

  explicit Unhinted(u32 timeouts) : Headed(vm()) {
    for (u32 seen = 0; seen < timeouts; ++seen) {
      enqueue({2});
      release(0);
      exhaust(2);
      EXPECT_EQ(exhaust(2), Stop::idle);
      drain();
      arrive(0);
      arrive(1);
    }
  }
};

TEST(Steady, OneHeadTimeoutCausesNoFallback) {
  Unhinted lock(1);
  lock.enqueue({2});
  EXPECT_EQ(lock.count(2, Event::steady_wary), 0);
}

TEST(Steady, ACpuInFallbackStealsInPlaceOfQueueing) {
  Unhinted lock(2);
  lock.enqueue({2});
  lock.release(0);
  EXPECT_EQ(lock.run(2), Stop::idle);
  EXPECT_EQ(lock.count(2, Event::steady_wary), 1);
  EXPECT_EQ(lock.word(), word_of(2, 1));
}

TEST(Steady, ACpuInFallbackRespectsAClaimOnlyForTheGrace) {
  Unhinted lock(2);
  lock.exhaust(1);
  lock.enqueue({2});
  lock.release(0);
  EXPECT_EQ(lock.run(2), Stop::spinning);
  EXPECT_EQ(lock.exhaust(2), Stop::idle);
}

TEST(Steady, ACpuInFallbackQueuesWhenItsTimeIsUp) {
  Unhinted lock(2);
  lock.enqueue({2});
  lock.advance_clock(lock.settings().wary_ns);
  lock.run(2);
  lock.release(0);
  lock.run(1);
  EXPECT_EQ(lock.word(), word_of(1, 2));
}

TEST(Steady, TryLockRespectsAClaimOnlyForTheGrace) {
  Headed lock;
  lock.exhaust(1);
  EXPECT_FALSE(lock.tries(2));
  lock.release(0);
  bool has_lock = false;
  EXPECT_EQ(lock.run(2, [&] { has_lock = lock.subject.try_lock(); }), Stop::spinning);
  lock.run(1);
  EXPECT_EQ(lock.run(2), Stop::idle);
  EXPECT_FALSE(has_lock);

  lock.enqueue({3});
  lock.exhaust(3);
  lock.release(1);
  EXPECT_TRUE(lock.tries(2));
  EXPECT_EQ(lock.word(), word_of(2, 3));
}

TEST(Steady, AnArrivalReplacesAPreemptedHeadAndTheRoundGoesOnFromThere) {
  Headed lock;
  lock.enqueue({2, 5});
  lock.exhaust(1);
  lock.set_preempted(1, true);
  lock.enqueue({4});
  EXPECT_EQ(lock.word(), word_of(0, 4));
  lock.set_preempted(1, false);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 4, 2, 5, 1));
}

TEST(Steady, APreemptedWaiterIsPassedAndServedLater) {
  Headed lock;
  lock.enqueue({2, 3});
  lock.set_preempted(2, true);
  lock.hand_over();
  EXPECT_EQ(lock.word(), word_of(1, 3));
  lock.set_preempted(2, false);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 3, 2));
}

TEST(Steady, WaitersThatAllSeemPreemptedStillGetTheLock) {
  Headed lock({.cpus = 2});
  lock.set_preempted(1, true);
  lock.release(0);
  lock.set_preempted(0, true);
  EXPECT_EQ(lock.arrive(0), Stop::idle);
  lock.release(0);
  EXPECT_EQ(lock.run(1), Stop::idle);
}

TEST(Steady, TheHeadYieldsToAPreemptedOwnerIfTheHostLetsIt) {
  Headed lock;
  lock.set_preempted(0, true);
  lock.run_until(1, Event::steady_yield);
  lock.step(1);
  lock.step(1);
  EXPECT_THAT(lock.schedule(), testing::HasSubstr("yields to CPU 0"));

  check::Scenario vm{.cpus = 2};
  vm.hidden.add(Feature::yield);
  Headed without(vm);
  without.set_preempted(0, true);
  EXPECT_EQ(without.run(1), Stop::spinning);
  EXPECT_EQ(without.total(Event::steady_yield), 0);
}

TEST(Steady, LocksThatShareARowKeepTheirWaitersApart) {
  Headed lock;
  lock.settings().rows = 1;
  auto& other = lock.lock<Steady<CheckPlatform>>(1);
  lock.hand_over();
  lock.enqueue({0});
  for (const u32 cpu : {4, 3, 2}) {
    lock.run(cpu, [&] { other.lock(); });
  }
  lock.enqueue({5});
  lock.hand_over();
  EXPECT_EQ(lock.word(), word_of(0, 5));
}

TEST(Steady, AWaiterRejoinsAfterItsHandlerHasQueuedForAnotherLock) {
  Headed lock;
  auto& other = lock.lock<Steady<CheckPlatform>>(1);
  lock.enqueue({2});
  lock.run(3, [&] { other.lock(); });
  lock.run(4, [&] {
    other.lock();
    other.unlock();
  });
  lock.interrupt(2, [&] {
    other.lock();
    other.unlock();
  });
  lock.run(2);
  EXPECT_EQ(lock.count(2, Event::steady_queued), 2);
  lock.run(3, [&] { other.unlock(); });
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 2));
}

// CPUs 2 and 3 are queued, and the head has seen so many of them preempted.
struct Saturated : Headed {
  explicit Saturated(u32 preempted = 2) : Headed({.cpus = 7}) {
    enqueue({2, 3});
    set_preempted(2, preempted >= 1);
    set_preempted(3, preempted >= 2);
    exhaust(1);
    set_preempted(2, false);
    set_preempted(3, false);
    settings().streak = 0;
    settings().stay = 0;
  }
  u64 sleeps_of(u32 cpu) {
    enqueue({cpu});
    return count(cpu, Event::steady_sleep);
  }
};

TEST(Steady, ASurplusWaiterSleepsOnceAndThenQueues) {
  Saturated lock;
  EXPECT_EQ(lock.total(Event::steady_sleep), 0);
  EXPECT_EQ(lock.sleeps_of(4), 1);
  EXPECT_THAT(lock.drain(), testing::UnorderedElementsAre(0, 1, 2, 3, 4));
  EXPECT_EQ(lock.total(Event::steady_sleep), 1);
}

TEST(Steady, NobodySleepsUnlessTwoWaitersWerePreemptedLately) {
  EXPECT_EQ(Saturated(0).sleeps_of(4), 0);
  EXPECT_EQ(Saturated(1).sleeps_of(4), 0);
  Saturated lock;
  lock.advance_clock(1'000'000'000);
  EXPECT_EQ(lock.sleeps_of(4), 0);
}

TEST(Steady, NobodySleepsWithoutAStreakOrWithInterruptsMasked) {
  Saturated lock;
  lock.run(5, [] { CheckPlatform::mask_interrupts(); });
  EXPECT_EQ(lock.sleeps_of(5), 0);
  lock.settings().streak = 1;
  EXPECT_EQ(lock.sleeps_of(4), 0);
}

}  // namespace
}  // namespace pvlab::test
