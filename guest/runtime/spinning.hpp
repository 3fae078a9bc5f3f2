#pragma once

#include "locks/spin.hpp"
#include "probes.hpp"

namespace pvlab::guest {

// The guest's wait primitive: the Machine's spin, plus the waiter probe and the spin exit.
template <class M>
struct Spinning {
  template <class Done, class... Words>
  [[gnu::always_inline]] static Spun spin_until(SpinLimit limit, Done done,
                                                Watch<Words>... watches) {
    (M::poll(watches), ...);
    if (done(watches.seen...)) [[likely]] {
      return {true, 0};
    }
    Probes<M>::pass_while_waiting(ProbePoint::waiter);

    // Ring 3 has no pause-loop exits, so the guest makes that exit itself if the host asks.
    const u64 exit_after = M::vm_state().spin_exit_after;
    u64 spins = 0;
    for (;;) {
      const u64 left = limit.spins == SpinLimit::unlimited ? limit.spins : limit.spins - spins;
      const bool exits = exit_after != 0 && exit_after < left;
      const Spun part =
          M::keep_spinning({exits ? exit_after : left, limit.deadline}, done, watches...);
      spins += part.spins;
      if (part.met || !exits || part.spins < exit_after) {
        return {part.met, spins};
      }
      M::call(PVLAB_CALL_SPIN_EXIT);
    }
  }
};

}  // namespace pvlab::guest
