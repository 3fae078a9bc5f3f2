// How `pvlab map` directs a vCPU of the built-in guest. Both sides are built together.
#pragma once

#include "locks/types.hpp"

namespace pvlab {

// In a plan, in place of a workload's name.
inline constexpr const char* actor_name = "map-actor";

// A vCPU with nothing to do writes the address of its Cue to PVLAB_PORT_PROBE. The fields are
// guest addresses.
struct Cue {
  u64 next;  // from the host: which of the four functions to call
  u64 acquire;
  u64 release;
  u64 acquire_shared;  // these two are 0 unless the lock has readers
  u64 release_shared;
  u64 random;  // the vCPU's Random, which the host seeds for each scene
};

}  // namespace pvlab
