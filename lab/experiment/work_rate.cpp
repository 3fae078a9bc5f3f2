#include "work_rate.hpp"

#include <array>
#include <tuple>

#include "locks/hardware.hpp"
#include "vmm/support/host_clock.hpp"
#include "vmm/support/threads.hpp"

namespace pvlab {

u64 host_work_per_ms() {
  // The median of short bursts: a preemption spoils only the one that it hits.
  static const u64 units = [] {
    constexpr u64 burst_units = 100'000;
    std::array<Nanos, 63> bursts{};
    for (Nanos& burst : bursts) {
      const Nanos start = read_clock(CLOCK_MONOTONIC_RAW);
      work_loop(burst_units);
      burst = read_clock(CLOCK_MONOTONIC_RAW) - start;
    }
    std::sort(bursts.begin(), bursts.end());
    return static_cast<u64>(Nanos{1ms} * burst_units / std::max(bursts[bursts.size() / 2], 1ns));
  }();
  return units;
}

std::chrono::duration<double> host_clock_reading_time() {
  static const std::chrono::duration<double> time = [] {
    constexpr int readings = 256;
    Nanos quickest = Nanos::max();
    for (int burst = 0; burst < 5; ++burst) {
      const Nanos start = read_clock(CLOCK_MONOTONIC_RAW);
      for (int reading = 0; reading < readings; ++reading) {
        std::ignore = host_ticks();
      }
      quickest = std::min(quickest, read_clock(CLOCK_MONOTONIC_RAW) - start);
    }
    return std::chrono::duration<double>(quickest) / readings;
  }();
  return time;
}

}  // namespace pvlab
