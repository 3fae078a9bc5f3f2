// NUMA batching in `steady`. A batch is a time in which the round-robin order starts again on the
// same node instead of moving to the next, so that the lock's cache lines stay there.
#pragma once

#include <algorithm>

#include "steady_settings.hpp"

namespace pvlab::steady {

// Each CPU counts once, and caches the result.
template <Platform P>
u32 count_own_node_cpus() {
  struct OwnNode {
    u32 cpus;  // 0 until counted
  };
  u32& known = P::template per_cpu<OwnNode>(P::cpu()).cpus;
  if (P::read(known) == 0) {
    u32 cpus = 0;
    for (u32 cpu = 0; cpu < P::cpu_count(); ++cpu) {
      cpus += P::node_of(CpuId{cpu}) == P::node_of(P::cpu()) ? 1 : 0;
    }
    P::write(known, cpus);
  }
  return P::read(known);
}

// Each head passes the time at which the batch ends to the next head, or else one of these.
inline constexpr Ticks no_batch{1};
inline constexpr Ticks new_batch = Ticks::never();  // the next head is the first on its node

template <Platform P>
class NumaBatch {
 public:
  // Returns the new batch's end.
  static Ticks begin() {
    const Ticks now = P::now();
    return now.count < P::load(suspended_until(), Order::relaxed) ? no_batch : latest_end(now);
  }

  // Returns the batch's end, or no_batch if it is over. The end is capped, because the CPU that
  // began the batch may have a clock that is ahead of this one.
  static Ticks resume(Ticks batch_end) {
    if (batch_end == no_batch) {
      return no_batch;
    }
    const Ticks now = P::now();
    const Ticks end = std::min(batch_end, latest_end(now));
    return now < end ? end : no_batch;
  }

  // For a node that has too few waiters to fill its batch. If the others went on filling theirs,
  // its CPUs would get one turn for dozens of theirs. This stops batching for all the VM's locks.
  static void suspend() {
    const Ticks until = deadline_in<P>(settings<P>().tour_ns * suspension_factor);
    P::store(suspended_until(), until.count, Order::relaxed);
  }

 private:
  // Large, because a small node waits for a whole `tour` each time that batching is tried again.
  static constexpr u64 suspension_factor = 16;

  struct Suspension {
    u64 until;
  };

  static u64& suspended_until() { return P::template per_vm<Suspension>().until; }

  // The nodes share `tour` by their sizes, so more nodes make no wait longer.
  static Ticks latest_end(Ticks now) {
    return now +
           P::ticks_from_ns(settings<P>().tour_ns * count_own_node_cpus<P>() / P::cpu_count());
  }
};

}  // namespace pvlab::steady
