// The word of `steady`, whose layout steady.hpp gives.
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

// Updates `seen`. False if the word is still the same at the deadline.
template <Platform P>
bool await_change(const LockWord& word, u32& seen, Ticks deadline) {
  const u32 before = seen;
  const auto has_changed = [&](u32 now) {
    seen = now;
    return now != before;
  };
  return P::spin_until(SpinLimit{.deadline = deadline}, has_changed,
                       watch(word.whole, Order::relaxed))
      .met;
}

// True if the word, which shows a free lock, stays as it is for longer than a running head needs.
template <Platform P>
bool outlasts_grace(const LockWord& word, u32 found) {
  return !await_change<P>(word, found, deadline_in<P>(settings<P>().grace_ns));
}

}  // namespace pvlab::steady
