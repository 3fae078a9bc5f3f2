// What every lock in locks/all.hpp must do, the broken control aside.
#include <gtest/gtest.h>

#include <algorithm>
#include <latch>
#include <mutex>
#include <vector>

#include "locks/all.hpp"
#include "observed_platform.hpp"

namespace pvlab::test {
namespace {

template <Platform P, class Check>
void for_each_lock(Check check) {
  AllLocks<P>::for_each([&]<class L>() {
    if constexpr (!std::is_same_v<L, Broken<P>>) {
      SCOPED_TRACE(L::info.name);
      L lock;
      check(lock);
    }
  });
}

// Each increment gives the CPU away halfway, so two threads inside at once would lose one.
template <class Take>
u32 count_under(u32 thread_count, u32 rounds, Take take) {
  u32 total = 0;
  std::latch start(thread_count);
  std::vector<std::jthread> threads;
  for (u32 i = 0; i < thread_count; ++i) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      for (u32 round = 0; round < rounds; ++round) {
        const auto guard = take();
        const u32 before = NativePlatform::read(total);
        std::this_thread::yield();
        NativePlatform::write(total, before + 1);
      }
    });
  }
  threads.clear();
  return total;
}

// The counts are small because each handover of a fair lock may cost a time slice.
TEST(EveryLock, ExcludesThreadsThroughLockGuard) {
  for_each_lock<NativePlatform>([](auto& lock) {
    EXPECT_EQ(count_under(3, 20, [&] { return std::lock_guard(lock); }), 60U);
  });
}

TEST(EveryLock, ExcludesALongQueue) {
  for_each_lock<ObservedPlatform>([](auto& lock) {
    EXPECT_EQ(count_under(6, 20, [&] { return std::lock_guard(lock); }), 120U);
  });
}

TEST(EveryLock, TryLockExcludesToo) {
  for_each_lock<NativePlatform>([](auto& lock) {
    const auto take = [&] {
      while (!lock.try_lock()) {
        std::this_thread::yield();
      }
      return std::lock_guard(lock, std::adopt_lock);
    };
    EXPECT_EQ(count_under(3, 20, take), 60U);
  });
}

TEST(EveryLock, TryLockFailsOnlyWhileHeldAndLeavesNoTrace) {
  for_each_lock<NativePlatform>([](auto& lock) {
    lock.lock();
    // More attempts than a CPU has queue nodes.
    for (int attempt = 0; attempt < 100; ++attempt) {
      ASSERT_FALSE(lock.try_lock());
    }
    std::jthread([&] { EXPECT_FALSE(lock.try_lock()); }).join();
    lock.unlock();
    ASSERT_TRUE(lock.try_lock());
    lock.unlock();
  });
}

TEST(EveryLock, SeveralCanBeHeldAndReleasedInAnyOrder) {
  for_each_lock<NativePlatform>([]<class L>(L& /*lock*/) {
    std::array<L, 4> locks;
    std::array order{0, 1, 2, 3};
    do {
      for (L& lock : locks) {
        ASSERT_TRUE(lock.try_lock());
      }
      for (const int index : order) {
        EXPECT_FALSE(locks.at(index).try_lock());
        locks.at(index).unlock();
      }
    } while (std::next_permutation(order.begin(), order.end()));
  });
}

TEST(BrokenLock, LetsASecondThreadIn) {
  Broken<NativePlatform> lock;
  lock.lock();
  EXPECT_FALSE(lock.try_lock());
  bool entered = false;
  std::jthread([&] {
    const std::lock_guard guard(lock);
    entered = true;
  }).join();
  EXPECT_TRUE(entered);
}

TEST(NativePlatform, ReusesTheIdOfAThreadThatHasEnded) {
  const CpuId own = NativePlatform::cpu();
  std::array<CpuId, 2> ids{};
  for (CpuId& id : ids) {
    std::jthread([&] { id = NativePlatform::cpu(); }).join();
  }
  EXPECT_NE(ids[0], own);
  EXPECT_EQ(ids[0], ids[1]);
}

TEST(NativePlatform, ASpinEndsAtItsBudgetOrDeadline) {
  const u32 word = 0;
  const auto spin = [&](SpinLimit limit, auto done) {
    const Spun spun = NativePlatform::spin_until(limit, done, watch(word, Order::relaxed));
    return std::pair{spun.met, spun.spins};
  };
  EXPECT_EQ(spin({7}, is_zero), std::pair(true, u64{0}));
  EXPECT_EQ(spin({7}, is_set), std::pair(false, u64{7}));
  EXPECT_EQ(spin({.deadline = NativePlatform::now()}, is_set), std::pair(false, u64{0}));
}

}  // namespace
}  // namespace pvlab::test
