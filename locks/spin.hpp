// The vocabulary of the wait primitive, Platform::spin_until.
#pragma once

#include "types.hpp"

namespace pvlab {

// One word that a spin polls.
template <class Word>
struct Watch {
  const Word* word;
  Order order;
  u32 period;     // polled on the first check and then on every period-th spin
  Word seen{};    // the latest value read
  u32 countdown;  // spins until the next poll
  const char* file;
  u32 line;
};

template <class Word>
[[gnu::always_inline]] constexpr Watch<Word> watch(const Word& word, Order order, u32 period = 1,
                                                   const char* file = __builtin_FILE(),
                                                   u32 line = __builtin_LINE()) {
  return {&word, order, period, Word{}, period, file, line};
}

struct SpinLimit {
  static constexpr u64 unlimited = ~u64{0};

  u64 spins = unlimited;  // burns only while this CPU runs
  Ticks deadline = Ticks::never();
};

struct Spun {
  bool met;  // false if the limit ended the wait
  u64 spins;
};

}  // namespace pvlab
