// The rules of pv-qspinlock, each under a schedule written for it.
#include "locks/pv_qspinlock.hpp"

#include "scripted_lock.hpp"

namespace pvlab::test {
namespace {

using P = CheckPlatform;
using queued::PvNode;
using queued::PvSettings;
using testing::ElementsAre;

// CPU 0 holds the lock, and CPU 1 is the spinning head.
struct Queue : ScriptedLock<PvQspinlock<P>> {
  explicit Queue(PvSettings::WaitEarly mode = PvSettings::halted) : ScriptedLock({.cpus = 6}) {
    settings().wait_early = mode;
    arrive(0);
    arrive(1);
  }

  u8 state(u32 cpu) {
    return inspect(
        [=] { return queued::node_at<P, PvNode>(queued::encode_tail(CpuId{cpu}, 0)).state; });
  }
  [[nodiscard]] u32 low_half() const { return word() & queued::locked_or_pending; }

  Stop exhaust(u32 cpu) {
    time_out(cpu);
    return run(cpu);
  }
};

TEST(PvQspinlock, TheSecondComerQueuesAndSetsPendingAsHead) {
  Queue lock;
  EXPECT_EQ(lock.word(), queued::encode_tail(CpuId{1}, 0) | queued::pending | queued::locked);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1));
  EXPECT_EQ(lock.word(), 0);
  EXPECT_EQ(lock.total(Event::lock_pending), 0);
  EXPECT_EQ(lock.total(Event::lock_slowpath), 1);
  EXPECT_EQ(lock.total(Event::pv_kick_unlock), 0);
}

TEST(PvQspinlock, PendingBarsStealingEvenOfAFreeLock) {
  Queue lock;
  lock.release(0);
  EXPECT_EQ(lock.arrive(2), Stop::spinning);
  EXPECT_EQ(lock.word(), queued::encode_tail(CpuId{2}, 0) | queued::pending);
  EXPECT_EQ(lock.run(1), Stop::idle);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 2));
  EXPECT_EQ(lock.total(Event::pv_lock_stealing), 0);
}

TEST(PvQspinlock, AHeadOutOfSpinsHashesItselfAndTheUnlockKicksIt) {
  Queue lock;
  EXPECT_EQ(lock.exhaust(1), Stop::halted);
  EXPECT_EQ(lock.low_half(), queued::locked_slow);
  EXPECT_EQ(lock.state(1), PvNode::hashed);
  lock.release(0);
  EXPECT_EQ(lock.run(1), Stop::idle);
  EXPECT_EQ(lock.word(), queued::locked);
  EXPECT_EQ(lock.count(0, Event::pv_kick_unlock), 1);
  EXPECT_EQ(lock.count(1, Event::pv_wait_head), 1);
  EXPECT_EQ(lock.count(1, Event::pv_hash_hops), 1);
}

TEST(PvQspinlock, AnArrivalStealsFromASleepingHeadWhichHashesOnlyOnce) {
  Queue lock;
  lock.exhaust(1);
  EXPECT_EQ(lock.arrive(2), Stop::spinning);
  EXPECT_EQ(lock.word() & queued::tail_mask, queued::encode_tail(CpuId{1}, 0));
  lock.release(0);
  EXPECT_EQ(lock.run(2), Stop::idle);
  EXPECT_EQ(lock.count(2, Event::pv_lock_stealing), 1);
  EXPECT_EQ(lock.count(2, Event::lock_slowpath), 0);

  EXPECT_EQ(lock.run(1), Stop::spinning);
  EXPECT_EQ(lock.exhaust(1), Stop::spinning);
  EXPECT_EQ(lock.low_half(), queued::pending | queued::locked);
  EXPECT_EQ(lock.count(1, Event::pv_wait_again), 1);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 2, 1));
  EXPECT_EQ(lock.total(Event::pv_kick_unlock), 1);
}

TEST(PvQspinlock, AHeadThatFindsTheLockFreeWhileHashingTakesItAndUnhashes) {
  Queue lock;
  lock.time_out(1);
  lock.run_until(1, Event::pv_hash_hops);
  lock.release(0);
  EXPECT_EQ(lock.run(1), Stop::idle);
  EXPECT_EQ(lock.word(), queued::locked);
  EXPECT_EQ(lock.count(1, Event::pv_hash_undone), 1);
  // The slot is free again, so the next entry takes one hop.
  lock.arrive(2);
  lock.exhaust(2);
  EXPECT_EQ(lock.count(2, Event::pv_hash_hops), 1);
}

TEST(PvQspinlock, TheKickOfAHaltedSuccessorIsDeferredToTheUnlock) {
  Queue lock;
  lock.arrive(2);
  EXPECT_EQ(lock.exhaust(2), Stop::halted);
  EXPECT_EQ(lock.state(2), PvNode::halted);
  lock.hand_over();
  EXPECT_EQ(lock.where(2), Stop::halted);
  EXPECT_EQ(lock.state(2), PvNode::hashed);
  EXPECT_EQ(lock.low_half(), queued::locked_slow);
  EXPECT_EQ(lock.count(1, Event::pv_kick_deferred), 1);
  EXPECT_EQ(lock.total(Event::pv_kick_unlock), 0);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 2));
  EXPECT_EQ(lock.count(1, Event::pv_kick_unlock), 1);
  EXPECT_EQ(lock.total(Event::pv_wait_early), 0);
}

TEST(PvQspinlock, TheCheckerSeesTheFenceOfAHandover) {
  Queue lock;
  lock.arrive(2);
  lock.release(0);
  const std::size_t before = lock.schedule().size();
  EXPECT_EQ(lock.run(1), Stop::idle);
  EXPECT_THAT(lock.schedule().substr(before), testing::ContainsRegex(" fence( |\n)"));
}

TEST(PvQspinlock, AHeadThatItsPredecessorHashedDoesNotHashAgain) {
  Queue lock;
  lock.arrive(2);
  lock.exhaust(2);
  lock.hand_over();
  lock.wake_spuriously(2);
  EXPECT_EQ(lock.run(2), Stop::spinning);
  EXPECT_EQ(lock.exhaust(2), Stop::halted);
  EXPECT_EQ(lock.count(2, Event::pv_hash_hops), 0);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 2));
}

TEST(PvQspinlock, ASpuriousWakeUpSendsAWaiterBackToSpinning) {
  Queue lock;
  lock.arrive(2);
  lock.exhaust(2);
  lock.wake_spuriously(2);
  EXPECT_EQ(lock.run(2), Stop::spinning);
  EXPECT_EQ(lock.state(2), PvNode::running);
  EXPECT_EQ(lock.count(2, Event::pv_spurious_wakeup), 1);
}

TEST(PvQspinlock, OneHaltCascadesDownTheQueue) {
  Queue lock;
  for (const u32 cpu : {2, 3, 4}) {
    EXPECT_EQ(lock.arrive(cpu), Stop::spinning);
  }
  lock.exhaust(1);
  lock.settle();
  for (const u32 cpu : {2, 3, 4}) {
    EXPECT_EQ(lock.where(cpu), Stop::halted);
  }
  EXPECT_EQ(lock.total(Event::pv_wait_early), 3);
  EXPECT_EQ(lock.total(Event::pv_wait_early_halted), 3);
  EXPECT_EQ(lock.total(Event::pv_cascades), 1);
  EXPECT_EQ(lock.count(4, Event::pv_cascade_longest), 3);

  // Waiting early a second time does not make it longer.
  lock.wake_spuriously(4);
  EXPECT_EQ(lock.run(4), Stop::halted);
  EXPECT_EQ(lock.total(Event::pv_wait_early), 4);
  EXPECT_EQ(lock.total(Event::pv_cascade_waiters), 3);
  EXPECT_THAT(lock.drain(), ElementsAre(0, 1, 2, 3, 4));
}

TEST(PvQspinlock, WaitEarlyHaltedIgnoresAPreemptedPredecessor) {
  Queue lock;
  lock.set_preempted(1, true);
  EXPECT_EQ(lock.arrive(2), Stop::spinning);
}

TEST(PvQspinlock, WaitEarlyPreemptedHaltsBehindOneAndStartsACascade) {
  Queue lock(PvSettings::preempted);
  EXPECT_EQ(lock.arrive(2), Stop::spinning);
  lock.set_preempted(1, true);
  EXPECT_EQ(lock.run(2), Stop::halted);
  EXPECT_EQ(lock.arrive(3), Stop::halted);
  EXPECT_EQ(lock.count(2, Event::pv_wait_early_preempted), 1);
  EXPECT_EQ(lock.count(3, Event::pv_wait_early_halted), 1);
  EXPECT_EQ(lock.count(3, Event::pv_cascade_longest), 2);
  EXPECT_EQ(lock.total(Event::pv_cascades), 1);
}

TEST(PvQspinlock, WaitEarlyOffSpinsWhateverThePredecessorDoes) {
  Queue lock(PvSettings::off);
  lock.arrive(2);
  lock.set_preempted(1, true);
  lock.exhaust(1);
  EXPECT_EQ(lock.run(2), Stop::spinning);
  EXPECT_EQ(lock.exhaust(2), Stop::halted);
  EXPECT_EQ(lock.total(Event::pv_wait_early), 0);
}

TEST(PvQspinlock, TheFifthNestingLevelHasNoNodeAndSteals) {
  check::Script script({.cpus = 2});
  std::vector<PvQspinlock<P>*> locks;
  for (u32 level = 0; level < 5; ++level) {
    PvQspinlock<P>* lock = locks.emplace_back(&script.lock<PvQspinlock<P>>(level));
    script.run(0, [=] { lock->lock(); });
    const auto take = [=] {
      P::restore_interrupts(false);
      lock->lock();
    };
    if (level == 0) {
      script.begin(1, take);
    } else {
      script.interrupt(1, take);
    }
    EXPECT_EQ(script.run(1), Stop::spinning);
    EXPECT_EQ(std::bit_cast<u32>(*lock) & queued::tail_mask,
              level < 4 ? queued::encode_tail(CpuId{1}, level) : 0);
  }
  EXPECT_EQ(script.count(1, Event::lock_no_node), 1);
  for (PvQspinlock<P>* lock : locks) {
    script.run(0, [=] { lock->unlock(); });
  }
  EXPECT_EQ(script.run(1), Stop::idle);
  EXPECT_EQ(script.count(1, Event::pv_lock_stealing), 1);
}

TEST(PvHash, ALookupScansPastEmptiedSlotsAndWrapsAround) {
  using Hash = queued::PvHash<P, PvNode>;
  check::Script script({.cpus = 1});
  std::vector<const LockWord*> colliding;
  script.inspect([&] {
    for (const LockWord& word : P::per_vm<std::array<LockWord, 1024>>()) {
      if (Hash::first_slot(word) == Hash::size_for(1) - Hash::slots_per_line) {
        colliding.push_back(&word);
      }
    }
  });
  std::array<PvNode, 6> nodes{};
  ASSERT_GE(colliding.size(), nodes.size());
  script.run(0, [&] {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      Hash::insert(*colliding[i], nodes[i]);
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      EXPECT_EQ(&Hash::take(*colliding[i]), &nodes[i]);
    }
  });
  EXPECT_EQ(script.count(0, Event::pv_hash_hops), 1 + 2 + 3 + 4 + 5 + 6);
}

TEST(Events, TheLongestCascadeIsAMaximumAndTheRestAreSums) {
  std::array<u64, event_count> counts{};
  std::array<u64, event_count> more{};
  add_event(counts, Event::pv_cascade_longest, 5);
  add_event(counts, Event::pv_cascades, 5);
  more.fill(3);
  add_events(counts, more);
  EXPECT_EQ(counts[static_cast<u8>(Event::pv_cascade_longest)], 5);
  EXPECT_EQ(counts[static_cast<u8>(Event::pv_cascades)], 8);
}

static_assert(sizeof(PvQspinlock<P>) == 4);

}  // namespace
}  // namespace pvlab::test
