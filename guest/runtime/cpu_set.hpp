#pragma once

#include <array>
#include <bit>

#include "locks/types.hpp"

namespace pvlab::guest {

template <u32 MaxCpus>
class CpuSet {
 public:
  static constexpr u32 word_count = (MaxCpus + 63) / 64;

  constexpr CpuSet() = default;
  constexpr explicit CpuSet(CpuId only) { add(only); }

  constexpr void add(CpuId cpu) { words_[number(cpu) / 64] |= u64{1} << number(cpu) % 64; }

  // In rising order.
  template <class Visitor>
  constexpr void for_each(Visitor visit) const {
    for (u32 index = 0; index < word_count; ++index) {
      for (u64 bits = words_[index]; bits != 0; bits &= bits - 1) {
        visit(CpuId{index * 64 + static_cast<u32>(std::countr_zero(bits))});
      }
    }
  }

 private:
  std::array<u64, word_count> words_{};
};

}  // namespace pvlab::guest
