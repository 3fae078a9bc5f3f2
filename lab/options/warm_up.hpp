#pragma once

#include "programs.hpp"

namespace pvlab {

// Where run_until_settled() starts from. The ids of sweeps hold these values, so they must stay.
inline Nanos default_warm_up(const Config& config) {
  const bool may_collapse = config.is_overcommitted() && measures(config, Subject::lock);
  constexpr Nanos until_collapse = 80ms;
  if (config.engine != EngineKind::sim) {
    return may_collapse ? until_collapse : Config{}.warm_up;
  }
  constexpr std::size_t many_cpus = 8;
  constexpr Nanos past_the_first_slice = 5ms;
  return may_collapse && config.cpus.size() < many_cpus ? until_collapse : past_the_first_slice;
}

}  // namespace pvlab
