// Test-and-test-and-set with exponential back-off (Anderson, 1990). As unfair as tas, but those who
// lose a race stay out of the next ones.
#pragma once

#include "tas.hpp"

namespace pvlab {

template <Platform P>
class TasBackoff {
 public:
  static constexpr LockInfo info{"tas-backoff",
                                 "test-and-set that pauses longer after each lost race"};
  static constexpr std::array counters{EventGroup::backoff};

  struct Settings {
    u64 first_pause = 1;
    u64 max_pause = 64;

    static constexpr auto parameters() {
      return std::array{Parameter<Settings>::count("first-pause", &Settings::first_pause, 1,
                                                   1U << 20U, "PAUSEs after the first lost race"),
                        Parameter<Settings>::count("max-pause", &Settings::max_pause, 1, 1U << 20U,
                                                   "the pause doubles up to this many")};
    }
  };

  void lock() {
    if (!race()) [[unlikely]] {
      back_off_and_retry();
    }
  }

  bool try_lock() { return try_test_and_set<P>(word_); }

  void unlock() { P::store(word_, 0, Order::release); }

 private:
  bool race() {
    u32 unlocked = await<P>(word_, Order::relaxed, is_zero);
    // Acquire pairs with the release in unlock().
    return P::compare_exchange(word_, unlocked, 1, Order::acquire);
  }

  [[gnu::noinline]] void back_off_and_retry() {
    const Settings& settings = P::template per_vm<Settings>();
    u64 pause = settings.first_pause;
    do {
      pause = pause < settings.max_pause ? pause : settings.max_pause;
      P::count(Event::tas_backoff);
      P::delay(pause);
      pause *= 2;
    } while (!race());
  }

  u32 word_ = 0;
};

}  // namespace pvlab
