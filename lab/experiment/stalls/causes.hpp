#pragma once

#include "lab/experiment/instruments/history.hpp"
#include "lab/experiment/stall.hpp"

namespace pvlab {

struct Scene {
  VmShape shape;
  Interval window;
  LockUse victim;
  bool has_one_lock = true;

  [[nodiscard]] Interval wait() const {
    return {victim.requested, std::min(victim.acquired, window.end)};
  }
};

// Gives each moment of the victim's wait to one cause. `history` is of the victim's VM, in order,
// and may lack short acquisitions.
Stall explain(const Scene& scene, const History& history);

}  // namespace pvlab
