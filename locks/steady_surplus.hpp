// When a waiter of `steady` sleeps. One or two waiters keep a lock busy, and on a crowded host the
// rest only take CPU time from the holder and from other VMs.
#pragma once

#include "steady_settings.hpp"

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

  // This CPU found a lock with no running waiter, so it is needed for now.
  static void note_shortage() { P::write(history().stays_for, settings<P>().stay); }

  // For a CPU that is about to queue for the lock. True if it has slept.
  static bool sleep_if_surplus(const void* lock) {
    // A kernel's timer cannot wake a CPU that has masked interrupts.
    if (P::in_interrupt() || P::interrupts_masked() || !keeps_queueing(P::address_of(lock)) ||
        settings<P>().sleep_ns == 0 || !is_host_crowded()) {
      return false;
    }
    P::count(Event::steady_sleep);
    P::sleep(settings<P>().sleep_ns);
    return true;
  }

 private:
  // Many time slices, because the sleeping itself removes the sign.
  static constexpr u64 memory_ns = 100'000'000;

  struct Host {
    u64 crowded_until;
  };
  struct History {
    u64 lock;
    u64 streak;
    u64 stays_for;
  };

  static u64& crowded_until() { return P::template per_vm<Host>().crowded_until; }
  static History& history() { return P::template per_cpu<History>(P::cpu()); }

  static bool is_host_crowded() {
    const u64 until = P::load(crowded_until(), Order::relaxed);
    return until != 0 && P::now().count < until;
  }

  // Records this wait. A CPU that moves between locks is never surplus: while it slept, the other
  // locks would run short of waiters.
  static bool keeps_queueing(u64 lock) {
    History& own = history();
    const u64 streak = P::read(own.lock) == lock ? P::read(own.streak) : 0;
    const u64 stays_for = P::read(own.stays_for);
    P::write(own.lock, lock);
    P::write(own.streak, streak + 1);
    P::write(own.stays_for, stays_for == 0 ? 0 : stays_for - 1);
    return streak >= settings<P>().streak && stays_for == 0;
  }
};

}  // namespace pvlab::steady
