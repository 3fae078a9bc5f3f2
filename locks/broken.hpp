// Not a lock. It is the control that shows that the mutual-exclusion check can fail.
#pragma once

#include "lock.hpp"

namespace pvlab {

template <Platform P>
class Broken {
 public:
  static constexpr LockInfo info{"broken", "the control: lets two in at once, and must be caught"};

  // Two mistakes: the test and the set are apart, and it gives up waiting. The second shows even
  // when all vCPUs share one CPU.
  void lock() {
    P::spin_until(SpinLimit{patience}, is_zero, watch(word_, Order::acquire));
    P::store(word_, 1, Order::relaxed);
  }

  bool try_lock() {
    if (P::load(word_, Order::acquire) != 0) {
      return false;
    }
    P::store(word_, 1, Order::relaxed);
    return true;
  }

  void unlock() { P::store(word_, 0, Order::release); }

 private:
  static constexpr u64 patience = 16;

  u32 word_ = 0;
};

}  // namespace pvlab
