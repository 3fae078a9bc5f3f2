// The plain data that a lock protects, and the check of mutual exclusion that is made on it.
#pragma once

#include <array>

#include "locks/types.hpp"

namespace pvlab::guest {

inline constexpr u32 max_lines = 256;

struct alignas(cache_line_bytes) DataLine {
  u64 writes;
  u32 owner;  // used in the first line only: the CPU inside + 1, or 0
};

// Writes `lines` lines and works. False if another CPU was inside at the start or came in
// meanwhile.
template <class P>
[[gnu::always_inline]] inline bool write_exclusively(DataLine* data, u32 lines, u64 work) {
  const u32 self = number(P::cpu()) + 1;
  const bool was_empty = P::read(data[0].owner) == 0;
  P::write(data[0].owner, self);
  const u64 writes = P::read(data[0].writes) + 1;
  for (u32 line = 0; line < lines; ++line) {
    P::write(data[line].writes, writes);
  }
  P::work(work);
  const bool undisturbed = P::read(data[0].owner) == self && P::read(data[0].writes) == writes;
  P::write(data[0].owner, 0);
  return was_empty && undisturbed;
}

}  // namespace pvlab::guest
