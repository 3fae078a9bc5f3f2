// The lock word of `steady`, whose layout steady.hpp gives.
#pragma once

#include "lock_word.hpp"
#include "steady_settings.hpp"

namespace pvlab::steady {

inline constexpr u32 owner_mask = 0xffff;
inline constexpr u32 head_mask = 0x7fff'0000;
inline constexpr u32 claimed = 1U << 31U;

constexpr u32 owned_by(CpuId cpu) { return number(cpu) + 1; }
constexpr u32 headed_by(CpuId cpu) { return (number(cpu) + 1) << 16U; }
constexpr CpuId owner_of(u32 word) { return CpuId{(word & owner_mask) - 1}; }
constexpr CpuId head_of(u32 word) { return CpuId{((word & head_mask) >> 16U) - 1}; }
constexpr bool is_free(u32 word) { return (word & owner_mask) == 0; }
constexpr bool has_head(u32 word) { return (word & head_mask) != 0; }
constexpr bool is_claimed(u32 word) { return (word & claimed) != 0; }
constexpr bool can_steal(u32 word) { return is_free(word) && !is_claimed(word); }

// Spins while the word equals `old`. Returns its new value, or `old` at the deadline.
template <Platform P>
u32 wait_for_change(const LockWord& word, u32 old, Ticks deadline) {
  u32 seen = old;
  P::spin_until(
      SpinLimit{.deadline = deadline},
      [&](u32 value) {
        seen = value;
        return value != old;
      },
      watch(word.whole, Order::relaxed));
  return seen;
}

// Watches a word that shows a free lock. True if it stays unchanged for `grace`, which is longer
// than a running head needs to take the lock.
template <Platform P>
bool outlasts_grace(const LockWord& word, u32 found) {
  return wait_for_change<P>(word, found, deadline_in<P>(settings<P>().grace_ns)) == found;
}

}  // namespace pvlab::steady
