#include "host_clock.hpp"

#include <array>
#include <thread>

namespace pvlab {
namespace {

struct ClockPair {
  Ticks ticks;
  Nanos time;
};

// The best of several tries, since the thread may be preempted between the two readings.
ClockPair read_both_clocks() {
  ClockPair best{};
  Ticks narrowest = Ticks::never();
  for (int attempt = 0; attempt < 16; ++attempt) {
    const Ticks before = host_ticks();
    const Nanos time = read_clock(CLOCK_MONOTONIC_RAW);
    const Ticks width = host_ticks() - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + Ticks{width.count / 2}, time};
    }
  }
  return best;
}

u64 measure_hertz() {
  const ClockPair first = read_both_clocks();
  std::this_thread::sleep_for(10ms);
  const ClockPair second = read_both_clocks();
  return static_cast<u64>(static_cast<double>((second.ticks - first.ticks).count) /
                          in_seconds(second.time - first.time));
}

// The median of short bursts: a preemption spoils only the one that it hits.
u64 measure_work() {
  constexpr u64 burst_units = 100'000;
  std::array<Nanos, 63> bursts{};
  for (Nanos& burst : bursts) {
    const Nanos start = read_clock(CLOCK_MONOTONIC_RAW);
    work_loop(burst_units);
    burst = read_clock(CLOCK_MONOTONIC_RAW) - start;
  }
  std::sort(bursts.begin(), bursts.end());
  return static_cast<u64>(Nanos{1ms} * burst_units / std::max(bursts[bursts.size() / 2], 1ns));
}

}  // namespace

u64 host_tick_hertz() {
  static const u64 hertz = measure_hertz();
  return hertz;
}

u64 host_work_per_ms() {
  static const u64 units = measure_work();
  return units;
}

}  // namespace pvlab
