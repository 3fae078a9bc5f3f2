// A lock for pvlab. It starts as test-and-set with a pause after each lost race; make it yours.
#pragma once

#include <array>

#include "locks/lock.hpp"

namespace own {

using namespace pvlab;

// Share memory and wait only through P, so that the simulator and the checker can follow. Keep
// queue nodes in P::template per_cpu<T>(P::cpu()), and nothing in global or static variables.
template <Platform P>
class MineLock {
 public:
  static constexpr LockInfo info{"mine", "test-and-set, with a pause after a lost race"};

  // Set one as in --lock FILE:pauses=100.
  struct Settings {
    u64 pauses = 16;

    static constexpr auto parameters() {
      return std::array{Parameter<Settings>::count("pauses", &Settings::pauses, 0, 100'000,
                                                   "after a lost race")};
    }
  };

  void lock() {
    await<P>(word_, Order::relaxed, is_zero);
    while (!try_lock()) {
      P::delay(P::template per_vm<Settings>().pauses);
      await<P>(word_, Order::relaxed, is_zero);
    }
  }

  // Acquire pairs with the release in unlock().
  bool try_lock() { return P::exchange(word_, 1, Order::acquire) == 0; }

  void unlock() { P::store(word_, 0, Order::release); }

 private:
  u32 word_ = 0;
};

}  // namespace own
