#pragma once

#include <array>
#include <concepts>

#include "hypercalls/ports.h"
#include "locks/types.hpp"

namespace pvlab::guest {

inline void print_one(const char* text) { pvlab_print(text); }

template <std::integral Integer>
void print_one(Integer value) {
  std::array<char, 22> digits{};
  std::size_t first = digits.size() - 1;
  const bool negative = std::signed_integral<Integer> && static_cast<i64>(value) < 0;
  u64 magnitude = negative ? 0 - static_cast<u64>(value) : static_cast<u64>(value);
  do {
    digits[--first] = static_cast<char>('0' + magnitude % 10);
    magnitude /= 10;
  } while (magnitude != 0);
  if (negative) {
    digits[--first] = '-';
  }
  pvlab_print(&digits[first]);
}

// Strings and integers. Output from several vCPUs at once mixes byte by byte.
template <class... Parts>
void print(Parts... parts) {
  (print_one(parts), ...);
}

}  // namespace pvlab::guest
