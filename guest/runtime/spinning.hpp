#pragma once

#include "locks/spin.hpp"
#include "probes.hpp"

namespace pvlab::guest {

// The guest's wait primitive: the Machine's spin, plus the probes and the spin exit.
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
    Probes<M>::note_deadline(limit.deadline);

    // Ring 3 has no pause-loop exits, so the guest makes that exit itself if the host asks.
    const u64 exit_after = M::vm_state().spin_exit_after;
    u64 spins = 0;
    for (;;) {
      const u64 left = limit.spins == SpinLimit::unlimited ? limit.spins : limit.spins - spins;
      const u64 untimed = Probes<M>::spins_until_exact();
      const u64 step = untimed != 0 ? untimed : exit_after;
      const bool pauses = step != 0 && step < left;
      const Spun part = M::keep_spinning({pauses ? step : left, limit.deadline}, done, watches...);
      spins += part.spins;
      if (untimed != 0) [[unlikely]] {
        Probes<M>::count_spins(part.spins + 1);
      }
      if (part.met || !pauses || part.spins < step) {
        return {part.met, spins};
      }
      if (untimed == 0) {
        M::call(PVLAB_CALL_SPIN_EXIT);
      }
    }
  }
};

}  // namespace pvlab::guest
