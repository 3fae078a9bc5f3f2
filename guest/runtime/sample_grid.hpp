#pragma once

#include "locks/random.hpp"
#include "locks/types.hpp"

namespace pvlab {

// The instants at which the lock's state is sampled: one at a pseudo-random place in each of
// `count` equal parts of the run, so that a periodic workload cannot fall into step with them.
// Every vCPU and the host use the same instants, which makes a union over vCPUs exact at each.
struct SampleGrid {
  Ticks start = Ticks::never();
  u64 period = 1;
  u64 count = 0;

  [[nodiscard]] constexpr Ticks instant(u64 index) const {
    return index < count ? start + Ticks{index * period + Random(index).below(period)}
                         : Ticks::never();
  }

  // The first instant at or after `time`; `count` if there is none.
  [[nodiscard]] constexpr u64 first_from(Ticks time) const {
    if (time <= start) {
      return 0;
    }
    const u64 index = (time - start).count / period;
    if (index >= count) {
      return count;
    }
    return instant(index) >= time ? index : index + 1;
  }

  [[nodiscard]] constexpr bool has_instant_in(Ticks from, Ticks until) const {
    return instant(first_from(from)) < until;
  }
};

}  // namespace pvlab
