#pragma once

#include "harness.hpp"

namespace pvlab::guest::selftest {

// Memory on which an IPI lands at the worst moment: just after the receiver's swap.
struct SendAfterSwap : M {
  static u32 exchange(u32& word, u32 value, Order order) {
    const u32 taken = M::exchange(word, value, order);
    send_counted(M::cpu());
    return taken;
  }
};

}  // namespace pvlab::guest::selftest
