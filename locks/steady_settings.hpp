// The parameters of `steady`.
#pragma once

#include <array>

#include "lock.hpp"

namespace pvlab::steady {

inline constexpr u32 most_rows = 256;
inline constexpr u32 most_waits = 1U << 30U;

struct Settings {
  u64 tries = 1000;
  u64 try_gap_ns = 50;
  u64 steal_window_ns = 4'000;
  u64 look_period_ns = 10'000;  // a "look" is a queued waiter's check of the head
  u64 grace_ns = 2'000;
  u64 rows = most_rows;
  u64 sleep_ns = 2'000'000;
  u64 streak = 16;
  u64 stay = 4;
  u64 home_stay = 1024;   // "home" is the preferred NUMA node of steady_surplus.hpp
  u64 tour_ns = 200'000;  // a "tour" is one NUMA batch on every node
  u64 try_window_ns = 16'000;
  u64 wary_ns = 4'000'000;  // a "wary" CPU has fallen back to test-and-set

  static constexpr auto parameters() {
    using Setting = Parameter<Settings>;
    constexpr u64 second = 1'000'000'000;
    return std::array{
        Setting::count("tries", &Settings::tries, 0, 1000,
                       "the most times that a new head polls with compare-and-swap"),
        Setting::time("try-gap", &Settings::try_gap_ns, 1, second,
                      "between those tries; at most half the grace is used"),
        Setting::time("try-window", &Settings::try_window_ns, 0, second, "after which they stop"),
        Setting::time("steal-window", &Settings::steal_window_ns, 0, second,
                      "for which a head lets arrivals steal"),
        Setting::time("look-period", &Settings::look_period_ns, 1, second,
                      "between a waiter's checks of the head, for each waiter"),
        Setting::time("grace", &Settings::grace_ns, 1, second,
                      "for which a head may leave the lock free"),
        Setting::count("rows", &Settings::rows, 1, most_rows, "of the table that all locks share"),
        Setting::time("sleep", &Settings::sleep_ns, 0, second,
                      "of a waiter that backs off on an overcommitted host; 0 for none"),
        Setting::count("streak", &Settings::streak, 0, most_waits,
                       "times in a row that a CPU queues for one lock before it may sleep"),
        Setting::count("stay", &Settings::stay, 0, most_waits,
                       "waits for which a CPU stays awake after it found no other waiter"),
        Setting::count("home-stay", &Settings::home_stay, 0, most_waits,
                       "the same on the preferred NUMA node, if that is more"),
        Setting::time("tour", &Settings::tour_ns, 0, second,
                      "for which the lock may stay on a NUMA node, summed over the nodes"),
        Setting::time("wary", &Settings::wary_ns, 0, second,
                      "of test-and-set, after heads time out on a host without steal time")};
  }
};

template <Platform P>
const Settings& settings() {
  return P::template per_vm<Settings>();
}

template <Platform P>
Ticks deadline_in(u64 nanoseconds) {
  return P::now() + P::ticks_from_ns(nanoseconds);
}

// Fibonacci hashing: a number below `bound`, far from those of nearby keys.
constexpr u32 hash_below(u64 key, u64 bound) {
  constexpr u64 golden_ratio = 0x9e37'79b9'7f4a'7c15;
  return static_cast<u32>((key * golden_ratio >> 32U) * bound >> 32U);
}

}  // namespace pvlab::steady
