#pragma once

#include "programs.hpp"

namespace pvlab {

// On overcommitted CPUs a fair lock runs at full speed until a slice happens to end in its queue.
// After 20 ms that had yet to happen in one run of 25, which then made 100 times the acquisitions.
inline Nanos default_warm_up(const Config& config) {
  const bool may_collapse = config.engine != EngineKind::sim &&
                            config.shape.total_vcpus() > config.cpus.size() &&
                            measures(config, Subject::lock);
  return may_collapse ? Nanos{80ms} : Config{}.warm_up;
}

}  // namespace pvlab
