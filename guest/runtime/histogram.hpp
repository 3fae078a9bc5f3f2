#pragma once

#include <array>
#include <bit>

#include "locks/types.hpp"

namespace pvlab {

// Counts values in 32 buckets to each power of two, so a bucket's middle is within 1.6% of any
// value in it. Values below 64 are exact.
struct Histogram {
  static constexpr u32 precision_bits = 5;
  static constexpr u32 range_bits = 48;
  static constexpr u32 bucket_count = (range_bits - precision_bits + 1) << precision_bits;

  static constexpr u32 bucket_of(u64 value) {
    constexpr u64 largest = (u64{1} << range_bits) - 1;
    value = value < largest ? value : largest;
    const u32 shift = 63 - static_cast<u32>(std::countl_zero(value >> precision_bits | 1U));
    return (shift << precision_bits) + static_cast<u32>(value >> shift);
  }

  static constexpr u64 middle_of(u32 bucket) {
    const u32 octave = bucket >> precision_bits;
    const u32 shift = octave == 0 ? 0 : octave - 1;
    return (u64{bucket - (shift << precision_bits)} << shift) + (u64{1} << shift) / 2;
  }

  constexpr void add(u64 value) { ++counts[bucket_of(value)]; }

  std::array<u64, bucket_count> counts{};
};

}  // namespace pvlab
