// Test-and-test-and-set. Unfair: whoever gets the cache line first wins. It has no queue, so a
// preempted waiter holds nobody up.
#pragma once

#include "lock.hpp"

namespace pvlab {

// Takes a word from 0 to 1. Reading first keeps the line shared while the lock is held.
template <Platform P>
[[gnu::always_inline]] inline void test_and_set(u32& word) {
  u32 unlocked = 0;
  do {
    unlocked = await<P>(word, Order::relaxed, is_zero);
    // Acquire pairs with the release that stored the zero.
  } while (!P::compare_exchange(word, unlocked, 1, Order::acquire));
}

// The same, but only once.
template <Platform P>
[[gnu::always_inline]] inline bool try_test_and_set(u32& word) {
  u32 unlocked = 0;
  return P::load(word, Order::relaxed) == 0 &&
         P::compare_exchange(word, unlocked, 1, Order::acquire);
}

template <Platform P>
class Tas {
 public:
  static constexpr LockInfo info{"tas", "test-and-set: no queue and no fairness"};

  void lock() { test_and_set<P>(word_); }

  bool try_lock() { return try_test_and_set<P>(word_); }

  void unlock() { P::store(word_, 0, Order::release); }

 private:
  u32 word_ = 0;
};

}  // namespace pvlab
