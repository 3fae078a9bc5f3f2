#pragma once

#include "programs.hpp"

namespace pvlab {

// On overcommitted CPUs a fair lock runs at full speed until a slice happens to end in its queue.
// After 20 ms that had yet to happen in one run of 25, which then made 100 times the acquisitions.
inline Nanos default_warm_up(const Config& config) {
  const bool may_collapse =
      config.shape.total_vcpus() > config.cpus.size() && measures(config, Subject::lock);
  constexpr Nanos until_collapse = 80ms;
  if (config.engine != EngineKind::sim) {
    return may_collapse ? until_collapse : Config{}.warm_up;
  }
  // Many CPUs are dear to simulate, and one of their first slices is sure to end there.
  constexpr std::size_t many_cpus = 8;
  constexpr Nanos past_the_first_slice = 5ms;
  return may_collapse && config.cpus.size() < many_cpus ? until_collapse : past_the_first_slice;
}

}  // namespace pvlab
