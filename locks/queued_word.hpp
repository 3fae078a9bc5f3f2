// The 4-byte word and the per-CPU nodes that the qspinlock family shares.
//
//   bits 18-31  tail: the last waiter's CPU + 1, or 0 for an empty queue
//   bits 16-17  tail: which of that CPU's four nodes
//   bit      8  pending
//   bits  0-7   locked
#pragma once

#include <array>

#include "lock.hpp"
#include "lock_word.hpp"

namespace pvlab::queued {

inline constexpr u32 locked = 1;
inline constexpr u32 locked_mask = 0xff;
inline constexpr u32 pending_bit = 8;
inline constexpr u32 pending = 1U << pending_bit;
inline constexpr u32 pending_mask = 0xff00;
inline constexpr u32 locked_or_pending = locked_mask | pending_mask;
inline constexpr u32 tail_mask = 0xffff0000;

// Task, softirq, irq and NMI context can each be waiting for a lock.
inline constexpr u32 nodes_per_cpu = 4;

constexpr u32 encode_tail(CpuId cpu, u32 depth) { return (number(cpu) + 1) << 18U | depth << 16U; }
constexpr CpuId tail_cpu(u32 word) { return CpuId{(word >> 18U) - 1}; }
constexpr u32 tail_depth(u32 word) { return word >> 16U & 3U; }

inline u8& locked_byte(LockWord& word) { return word.bytes[0]; }
inline u8& pending_byte(LockWord& word) { return word.bytes[1]; }
inline u16& locked_and_pending(LockWord& word) { return word.halves[0]; }
inline u16& tail_half(LockWord& word) { return word.halves[1]; }

template <class Node>
struct CpuNodes {
  u32 depth;  // nodes in use
  std::array<Node, nodes_per_cpu> nodes;
};

template <Platform P>
void count_nesting(u32 depth) {
  constexpr std::array events{Event::lock_use_node2, Event::lock_use_node3, Event::lock_use_node4};
  if (depth > 0) {
    P::count(events[depth - 1]);
  }
}

// The node that the tail bits of `word` name.
template <Platform P, class Node>
Node& node_at(u32 word) {
  static_assert(P::max_cpus < 1U << 14U, "the tail has 14 bits for a CPU");
  return P::template per_cpu<CpuNodes<Node>>(tail_cpu(word)).nodes[tail_depth(word)];
}

}  // namespace pvlab::queued
