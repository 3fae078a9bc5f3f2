// The scripts. They know nothing of any one lock.
#pragma once

#include <string>
#include <vector>

#include "locks/types.hpp"

namespace pvlab::map {

// In the first three, an idle actor calls lock() and a holder calls unlock().
enum class Action : u8 {
  move,      // until it has to wait
  read,      // the same, but as a reader
  step,      // to the next atomic, or over it
  wait,      // spins for a whole window, so that its budgets run out
  preempted  // its steal record says so, until it next runs
};

struct Step {
  CpuId cpu;
  Action action;
};

// After the last step everybody takes the lock that they asked for, and releases it.
struct Scene {
  std::string name;
  std::vector<Step> steps;
  u64 seed = 0;           // of the guest's random numbers
  bool is_lucky = false;  // takes the paths that a lock takes one time in so many
};

// The vCPU that is frozen in the scripted scenes.
inline constexpr CpuId subject{0};

std::vector<Scene> scripted_scenes(bool with_readers, u64 seed);
// Random interleavings, for the paths that only a lost race leads to.
std::vector<Scene> mixed_scenes(u32 count, bool with_readers, u64 seed);

}  // namespace pvlab::map
