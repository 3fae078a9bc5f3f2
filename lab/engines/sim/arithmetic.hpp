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

}  // namespace pvlab::sim
