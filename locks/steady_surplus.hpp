// Backoff in `steady`. One or two waiters keep a lock busy. On an overcommitted host the rest are
// surplus: they only take CPU time from the owner and from other VMs, so they sleep.
#pragma once

#include "steady_history.hpp"

namespace pvlab::steady {

template <Platform P>
class Backoff {
 public:
  // One preempted waiter may be a passing disturbance. Two at once mean an overcommitted host.
  static void record_preempted(u32 waiters) {
    // Seldom written, so that its cache line stays shared.
    if (waiters >= 2 &&
        P::load(overcommitted_until(), Order::relaxed) < deadline_in<P>(memory_ns / 2).count) {
      P::store(overcommitted_until(), deadline_in<P>(memory_ns).count, Order::relaxed);
    }
  }

  static bool is_host_overcommitted() {
    const u64 until = P::load(overcommitted_until(), Order::relaxed);
    return until != 0 && P::now().count < until;
  }

  // A CPU that moves between locks never sleeps: the other locks would run short of waiters.
  static bool should_sleep(Waits waits) {
    return waits.for_this_lock >= settings<P>().streak &&
           waits.since_needed >= settings<P>().stay && can_sleep() && is_host_overcommitted();
  }

  // The CPUs of the preferred NUMA node are slower to sleep, so the few that stay awake end up on
  // one node. The clock picks a CPU, and its node is the preferred one. The hash gives each node
  // its share of the time, however the CPUs are numbered.
  static bool is_own_node_preferred(u32 node_cpus) {
    if (node_cpus < least_preferred_cpus || node_cpus == P::cpu_count()) {
      return false;
    }
    const u64 period = P::ticks_from_ns(settings<P>().sleep_ns * sleeps_per_preference).count + 1;
    const CpuId picked{hash_below(P::now().count / period, P::cpu_count())};
    return P::node_of(picked) == P::node_of(P::cpu());
  }

 private:
  // Many time slices, because the sleeping itself removes the sign of overcommitment.
  static constexpr u64 memory_ns = 100'000'000;
  // Long enough for the sleepers of a newly preferred node to wake, and then to be of use.
  static constexpr u64 sleeps_per_preference = 8;
  // Short holds keep up to eight CPUs awake. If they filled their node, an owner that is preempted
  // there, of any VM, would find no idle host CPU.
  static constexpr u32 least_preferred_cpus = 16;

  struct Host {
    u64 overcommitted_until;
  };

  static u64& overcommitted_until() { return P::template per_vm<Host>().overcommitted_until; }

  // A kernel's timer cannot wake a CPU that has masked interrupts.
  static bool can_sleep() {
    return settings<P>().sleep_ns != 0 && !P::in_interrupt() && !P::interrupts_masked();
  }
};

}  // namespace pvlab::steady
