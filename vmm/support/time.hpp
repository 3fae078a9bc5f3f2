#pragma once

#include <algorithm>
#include <chrono>

#include "locks/types.hpp"

namespace pvlab {

using Nanos = std::chrono::nanoseconds;
using namespace std::chrono_literals;

// Time since a run was launched: real, simulated or made up by a test.
struct RunClock {};
using Instant = std::chrono::time_point<RunClock, Nanos>;
inline constexpr Instant never = Instant::max();

struct Interval {
  Instant start = never;
  Instant end = never;

  [[nodiscard]] constexpr bool contains(Instant time) const { return time >= start && time < end; }
  [[nodiscard]] constexpr Nanos length() const { return end > start ? end - start : 0ns; }
  [[nodiscard]] constexpr Nanos overlap(Interval other) const {
    return Interval{std::max(start, other.start), std::min(end, other.end)}.length();
  }
};

// Relates the guest's clock to the run's.
struct TickScale {
  Ticks origin;
  u64 hertz = 1'000'000'000;

  [[nodiscard]] Nanos length_of(Ticks span) const {
    const __uint128_t nanos = __uint128_t{span.count} * 1'000'000'000 / hertz;
    return Nanos{static_cast<i64>(std::min<__uint128_t>(nanos, Nanos::max().count()))};
  }
  [[nodiscard]] Instant instant_of(Ticks reading) const {
    return Instant{reading > origin ? length_of(reading - origin) : 0ns};
  }
  [[nodiscard]] Ticks reading_at(Instant time) const {
    if (time == never) {
      return Ticks::never();
    }
    const auto nanos = static_cast<u64>(time.time_since_epoch().count());
    return origin + Ticks{static_cast<u64>(__uint128_t{nanos} * hertz / 1'000'000'000)};
  }
};

inline double in_seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

}  // namespace pvlab
