// Steps that change no lock's states, but in which the locks must follow their originals.
#include <gmock/gmock.h>

#include "lab/engines/sim/sim_machine.hpp"
#include "locks/native_platform.hpp"
#include "locks/owner_yield.hpp"
#include "locks/pv_qspinlock.hpp"
#include "locks/qspinlock.hpp"
#include "locks/virt_spinlock.hpp"
#include "observed_platform.hpp"
#include "scripted_lock.hpp"

namespace pvlab::test {
namespace {

struct TallyingPlatform : ObservedPlatform {
  static inline std::atomic<u32> prefetches;
  static inline std::atomic<u32> clock_readings;
  static inline u64 pauses;
  static inline u32 swaps_to_lose;

  static void prefetch_for_write(const void* /*address*/) { ++prefetches; }
  static void delay(u64 count) { pauses += count; }
  static Ticks now() {
    ++clock_readings;
    return ObservedPlatform::now();
  }
  template <class T>
  static bool compare_exchange(T& word, Same<T>& expected, Same<T> desired, Order order) {
    if (swaps_to_lose > 0) {
      --swaps_to_lose;
      return false;
    }
    return ObservedPlatform::compare_exchange(word, expected, desired, order);
  }
};

// Lines three waiters up behind a holder, and lets them all through.
template <class L>
void pass_a_queue_through() {
  ObservedPlatform::reset();
  TallyingPlatform::prefetches = TallyingPlatform::clock_readings = 0;
  L lock;
  lock.lock();
  std::vector<std::jthread> waiters;
  for (u32 count = 1; count <= 3; ++count) {
    waiters.emplace_back([&] {
      lock.lock();
      lock.unlock();
    });
    ObservedPlatform::until_waiting(count);
  }
  lock.unlock();
}

TEST(Originals, OwnerYieldDoesNotPrefetchItsSuccessorAsQspinlockDoes) {
  pass_a_queue_through<Qspinlock<TallyingPlatform>>();
  EXPECT_GT(TallyingPlatform::prefetches, 0U);
  TallyingPlatform::per_vm<yielding::Settings>().steal_spins = 0;
  pass_a_queue_through<OwnerYield<TallyingPlatform>>();
  TallyingPlatform::per_vm<yielding::Settings>() = {};
  EXPECT_EQ(ObservedPlatform::counted(Event::lock_slowpath), 3U);
  EXPECT_EQ(TallyingPlatform::prefetches, 0U);
}

TEST(Originals, PvQspinlockReadsNoClockToWaitOrKick) {
  ObservedPlatform::reset();
  TallyingPlatform::clock_readings = 0;
  PvQspinlock<TallyingPlatform> lock;
  TallyingPlatform::per_vm<queued::PvSettings>().spin_threshold = 1;
  lock.lock();
  std::jthread waiter([&] {
    lock.lock();
    lock.unlock();
  });
  while (ObservedPlatform::counted(Event::pv_wait_head) == 0) {
    std::this_thread::yield();
  }
  lock.unlock();
  waiter.join();
  TallyingPlatform::per_vm<queued::PvSettings>() = {};
  EXPECT_EQ(ObservedPlatform::counted(Event::pv_kick_unlock), 1U);
  EXPECT_EQ(TallyingPlatform::clock_readings, 0U);
}

TEST(Originals, VirtSpinlockPausesAfterEachLostSwapOfItsSlowPath) {
  ObservedPlatform::reset();
  ObservedPlatform::hypervisor = true;
  VirtSpinlock<TallyingPlatform> lock;
  VirtSpinlock<TallyingPlatform>::boot();
  TallyingPlatform::pauses = 0;
  TallyingPlatform::swaps_to_lose = 1 + 3;  // the first is the fast path's
  lock.lock();
  EXPECT_EQ(TallyingPlatform::pauses, 3U);
  EXPECT_FALSE(lock.try_lock());
}

static_assert(!HasBitTestAndSet<check::CheckPlatform> && !HasBitTestAndSet<sim::SimPlatform>);

#if defined(__x86_64__)
struct WithoutFetchOr : NativePlatform {
  static u32 fetch_or(u32& word, u32 /*value*/, Order /*order*/) {
    ADD_FAILURE() << "this is a loop on x86";
    return word;
  }
  template <class T>
  static T fetch_or(T& word, Same<T> value, Order order);
};

TEST(Originals, X86SetsPendingInOneStep) {
  constexpr u32 tail = queued::encode_tail(CpuId{5}, 1);
  for (const u32 before : {0U, queued::locked, queued::pending, tail | queued::locked,
                           tail | queued::pending | queued::locked}) {
    LockWord word;
    word.whole = before;
    EXPECT_EQ(queued::PlainPolicy<WithoutFetchOr>::set_pending(word), before);
    EXPECT_EQ(word.whole, before | queued::pending);
  }
}
#endif

}  // namespace
}  // namespace pvlab::test
