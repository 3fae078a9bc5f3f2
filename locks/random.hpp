#pragma once

#include "types.hpp"

namespace pvlab {

// SplitMix64's finaliser: a well-spread hash of one integer.
constexpr u64 mix(u64 value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

// Freestanding, and the same sequence everywhere, which <random>'s distributions do not promise.
class Random {
 public:
  constexpr Random() = default;
  // Different streams of one seed are independent.
  constexpr explicit Random(u64 seed, u64 stream = 0) : state_(mix(mix(seed) + stream)) {}

  constexpr u64 next() {
    state_ += 0x9e3779b97f4a7c15U;
    return mix(state_);
  }

  constexpr u64 below(u64 bound) {
    return static_cast<u64>((static_cast<__uint128_t>(next()) * bound) >> 64U);
  }

 private:
  u64 state_ = 0;
};

}  // namespace pvlab
