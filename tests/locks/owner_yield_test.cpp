// The rules of owner-yield, each under a schedule written for it.
#include "locks/owner_yield.hpp"

#include "scripted_lock.hpp"

namespace pvlab::test {
namespace {

using testing::ElementsAre;

// CPU 1 holds the lock.
struct Held : ScriptedLock<OwnerYield<CheckPlatform>> {
  explicit Held(const check::Scenario& vm = {.cpus = 5}) : ScriptedLock(vm) { arrive(1); }

  void exhaust(u32 cpu) {
    time_out(cpu);
    EXPECT_EQ(run(cpu), Stop::spinning);
  }
  void enqueue(u32 cpu) {
    arrive(cpu);
    exhaust(cpu);
  }

  // Behind a preempted owner each yield counts as one spin.
  u64 yields_before_queueing(u32 cpu) {
    set_preempted(1, true);
    begin(cpu, taking(cpu));
    run_until(cpu, Event::lock_slowpath);
    return count(cpu, Event::yield_to_owner);
  }
};

TEST(OwnerYield, TheWordNamesTheOwnerAndAnArrivalQueuesOnlyAfterItsSpins) {
  Held lock;
  lock.arrive(2);
  EXPECT_EQ(lock.word(), yielding::owned_by(CpuId{1}));
  lock.exhaust(2);
  EXPECT_EQ(lock.word(), yielding::owned_by(CpuId{1}) | yielding::encode_tail(CpuId{2}, 0));
  EXPECT_THAT(lock.drain(), ElementsAre(1, 2));
  EXPECT_EQ(lock.word(), 0);
}

TEST(OwnerYield, AnArrivalStealsPastTheQueue) {
  Held lock;
  lock.enqueue(2);
  lock.release(1);
  EXPECT_EQ(lock.arrive(3), Stop::idle);
  EXPECT_EQ(lock.count(3, Event::yield_lock_stealing), 1);
  EXPECT_THAT(lock.drain(), ElementsAre(1, 3, 2));
}

TEST(OwnerYield, MustQueueBarsStealingUntilTheHeadHasTheLock) {
  Held lock;
  lock.enqueue(2);
  lock.exhaust(2);
  lock.release(1);
  EXPECT_EQ(lock.word(), yielding::must_queue | yielding::encode_tail(CpuId{2}, 0));
  lock.run(0, [&] { EXPECT_FALSE(lock.subject.try_lock()); });
  EXPECT_EQ(lock.arrive(3), Stop::spinning);
  EXPECT_EQ(lock.run(2), Stop::idle);
  EXPECT_EQ(lock.word(), yielding::owned_by(CpuId{2}) | yielding::encode_tail(CpuId{3}, 0));
  EXPECT_THAT(lock.drain(), ElementsAre(1, 2, 3));
  EXPECT_EQ(lock.total(Event::yield_must_queue), 1);
}

TEST(OwnerYield, APreemptedOwnerIsMarkedSleepyWhichMultipliesTheLimit) {
  Held lock;
  lock.settings().sleepy_factor = 2;
  EXPECT_EQ(lock.yields_before_queueing(2), 2 * 32);
  EXPECT_EQ(lock.word(), yielding::owned_by(CpuId{1}) | yielding::sleepy);
  EXPECT_THAT(lock.schedule(), testing::HasSubstr("yields to CPU 1"));
  lock.release(1);
  EXPECT_EQ(lock.word(), 0);
}

TEST(OwnerYield, ARemoteOwnerShortensTheStealing) {
  Held lock({.cpus = 3, .nodes = {0, 0, 1}});
  lock.settings().sleepy_factor = 2;
  EXPECT_EQ(lock.yields_before_queueing(2), 2 * 4);
}

TEST(OwnerYield, TheHeadsLimitGrowsToo) {
  Held lock;
  lock.settings() = {.steal_spins = 0, .head_spins = 5, .sleepy_factor = 3};
  EXPECT_EQ(lock.yields_before_queueing(2), 0);
  lock.run_until(2, Event::yield_must_queue);
  EXPECT_EQ(lock.count(2, Event::yield_to_owner), 15);
}

TEST(OwnerYield, AWaiterYieldsToItsPreemptedPredecessor) {
  Held lock;
  lock.enqueue(2);
  lock.enqueue(3);
  lock.set_preempted(2, true);
  lock.run_until(3, Event::yield_to_predecessor);
  lock.set_preempted(2, false);
  EXPECT_EQ(lock.run(3), Stop::spinning);
  EXPECT_THAT(lock.schedule(), testing::HasSubstr("yields to CPU 2"));
  EXPECT_EQ(lock.total(Event::yield_to_owner), 0);
}

TEST(OwnerYield, NewsOfAPreemptedOwnerTravelsDownTheQueue) {
  Held lock;
  for (const u32 cpu : {2, 3, 4}) {
    lock.enqueue(cpu);
  }
  lock.set_preempted(1, true);
  EXPECT_EQ(lock.run(4), Stop::spinning);
  for (const u32 cpu : {2, 3, 4}) {
    lock.run_until(cpu, Event::yield_to_owner);
    EXPECT_EQ(lock.count(cpu, Event::yield_to_owner), 1);
  }
  lock.set_preempted(1, false);
  EXPECT_THAT(lock.drain(), ElementsAre(1, 2, 3, 4));
}

TEST(OwnerYield, WithoutTheHostsYieldItOnlySpins) {
  check::Scenario vm{.cpus = 3};
  vm.hidden.add(Feature::yield);
  Held lock(vm);
  lock.set_preempted(1, true);
  EXPECT_EQ(lock.arrive(2), Stop::spinning);
  EXPECT_EQ(lock.word(), yielding::owned_by(CpuId{1}));
}

static_assert(sizeof(OwnerYield<CheckPlatform>) == 4);

}  // namespace
}  // namespace pvlab::test
