// Arithmetic for the simulator's innermost paths.
#pragma once

#include <concepts>

#include "lab/experiment/machine_profile.hpp"

namespace pvlab::sim {

// std::min() and std::max() return references, and so often compile to branches. Which of two
// simulated times comes first is nothing that a processor can predict.
template <std::integral T>
constexpr T earlier(T left, T right) {
  return left < right ? left : right;
}
template <std::integral T>
constexpr T later(T left, T right) {
  return left > right ? left : right;
}
constexpr SimTime earlier(SimTime left, SimTime right) {
  return SimTime{earlier(left.count(), right.count())};
}
constexpr SimTime later(SimTime left, SimTime right) {
  return SimTime{later(left.count(), right.count())};
}

// Divides by a fixed time. Where a multiplication gives the exact quotient, it uses that.
class Divider {
 public:
  explicit Divider(SimTime divisor)
      : divisor_(divisor), inverse_(~u64{0} / static_cast<u64>(divisor.count()) + 1) {}

  [[nodiscard]] i64 divide(SimTime time) const {
    // The inverse is too large by at most 1, which cannot carry into the quotient while both
    // times fit 32 bits. That of 1 has wrapped around to 0.
    if ((time.count() | divisor_.count()) >> 32U != 0 || inverse_ == 0) [[unlikely]] {
      return time / divisor_;
    }
    return static_cast<i64>(__uint128_t{inverse_} * static_cast<u64>(time.count()) >> 64U);
  }

 private:
  SimTime divisor_;
  u64 inverse_;
};

}  // namespace pvlab::sim
