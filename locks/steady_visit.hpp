// How long the turns of `steady` may stay on one node.
#pragma once

#include <algorithm>

#include "steady_settings.hpp"

namespace pvlab::steady {

template <Platform P>
u32 cpus_of_own_node() {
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

// A visit is given by its end. These two stand in for one.
inline constexpr Ticks no_visit{1};
inline constexpr Ticks visit_begins = Ticks::never();

template <Platform P>
class Visit {
 public:
  static Ticks begin() {
    const Ticks now = P::now();
    return now.count < P::load(suspended_until(), Order::relaxed) ? no_visit : latest_end(now);
  }

  // The visit with its end corrected, or no_visit if it is over. The CPU that began it may have a
  // clock that is ahead of this one.
  static Ticks rest_of(Ticks visit_ends) {
    if (visit_ends == no_visit) {
      return no_visit;
    }
    const Ticks now = P::now();
    const Ticks end = std::min(visit_ends, latest_end(now));
    return now < end ? end : no_visit;
  }

  // A node has too few waiters to use its visit. If the others went on using theirs, its CPUs would
  // get one turn for dozens of theirs. This stops the visits of all the VM's locks.
  static void suspend() {
    const Ticks until = deadline_in<P>(settings<P>().tour_ns * tours_per_suspension);
    P::store(suspended_until(), until.count, Order::relaxed);
  }

 private:
  // A small node loses one tour each time that visits are tried again.
  static constexpr u64 tours_per_suspension = 16;

  struct Suspension {
    u64 until;
  };

  static u64& suspended_until() { return P::template per_vm<Suspension>().until; }

  // The nodes share the tour by their sizes, so more nodes make no wait longer.
  static Ticks latest_end(Ticks now) {
    return now + P::ticks_from_ns(settings<P>().tour_ns * cpus_of_own_node<P>() / P::cpu_count());
  }
};

}  // namespace pvlab::steady
