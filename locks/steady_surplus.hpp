// When a waiter of `steady` sleeps. One or two waiters keep a lock busy, and on a crowded host the
// rest only take CPU time from the holder and from other VMs.
#pragma once

#include "steady_history.hpp"
#include "steady_visit.hpp"

namespace pvlab::steady {

template <Platform P>
class Surplus {
 public:
  // One preempted waiter may be a passing disturbance. Two at once mean a crowded host.
  static void note_preempted(u32 waiters) {
    // Seldom written, so that its line stays shared.
    if (waiters >= 2 &&
        P::load(crowded_until(), Order::relaxed) < deadline_in<P>(memory_ns / 2).count) {
      P::store(crowded_until(), deadline_in<P>(memory_ns).count, Order::relaxed);
    }
  }

  static bool is_host_crowded() {
    const u64 until = P::load(crowded_until(), Order::relaxed);
    return until != 0 && P::now().count < until;
  }

  // For a CPU that is about to queue for the lock. True if it has slept.
  static bool sleep_if_surplus(const void* lock) {
    const auto waits = History<P>::note_wait(lock);
    // A CPU that moves between locks is never surplus: while it slept, the other locks would run
    // short of waiters.
    const bool keeps_queueing =
        waits.for_this_lock >= settings<P>().streak && waits.since_shortage >= settings<P>().stay;
    if (!keeps_queueing || !can_sleep() || !is_host_crowded()) {
      return false;
    }
    if (waits.since_shortage < settings<P>().home_stay && is_at_home()) {
      P::count(Event::steady_kept_awake);
      return false;
    }
    P::count(Event::steady_sleep);
    History<P>::note_surplus();
    P::sleep(settings<P>().sleep_ns);
    return true;
  }

 private:
  // Many time slices, because the sleeping itself removes the sign.
  static constexpr u64 memory_ns = 100'000'000;
  // Long enough for the sleepers of a new home to wake, and then to be of use.
  static constexpr u64 sleeps_per_home = 8;
  // Short holds keep up to eight CPUs awake. If they filled their node, a holder that is preempted
  // there, of any VM, would find no idle host CPU.
  static constexpr u32 least_home_cpus = 16;

  struct Host {
    u64 crowded_until;
  };

  static u64& crowded_until() { return P::template per_vm<Host>().crowded_until; }

  // A kernel's timer cannot wake a CPU that has masked interrupts.
  static bool can_sleep() {
    return settings<P>().sleep_ns != 0 && !P::in_interrupt() && !P::interrupts_masked();
  }

  // The clock picks a CPU, and its node is the home. Steps of the golden ratio give each node its
  // share of the time, however the CPUs are numbered.
  static bool is_at_home() {
    const u32 cpus = cpus_of_own_node<P>();
    if (cpus < least_home_cpus || cpus == P::cpu_count()) {
      return false;
    }
    const u64 period = P::ticks_from_ns(settings<P>().sleep_ns * sleeps_per_home).count + 1;
    const CpuId picked{scattered(P::now().count / period, P::cpu_count())};
    return P::node_of(picked) == P::node_of(P::cpu());
  }
};

}  // namespace pvlab::steady
