// When a waiter of `steady` sleeps. A few waiters keep a lock busy, and on a crowded host the rest
// only take CPU time from the holder and from other VMs.
#pragma once

#include "steady_queue.hpp"

namespace pvlab::steady {

template <Platform P>
class Surplus {
 public:
  // A preempted waiter is the sign of a crowded host, so every such hint is read through here.
  static bool is_waiter_preempted(CpuId cpu) {
    if (!P::is_preempted(cpu)) {
      return false;
    }
    // Seldom written, so that its line stays shared.
    if (P::load(crowded_until(), Order::relaxed) < deadline_in<P>(memory_ns / 2).count) {
      P::store(crowded_until(), deadline_in<P>(memory_ns).count, Order::relaxed);
    }
    return true;
  }

  // This CPU found a lock short of waiters.
  static void end_streak() { P::write(streak().length, 0); }

  // For a CPU that is about to queue behind `head`. True if it has slept.
  static bool sleep_if_surplus(const void* lock, const Queue<P>& queue, CpuId head) {
    // A kernel's timer cannot wake a CPU that has masked interrupts.
    if (P::in_interrupt() || P::interrupts_masked() || !extend_streak(P::address_of(lock)) ||
        settings<P>().sleep_ns == 0 || !is_host_crowded()) {
      return false;
    }
    // Other nodes give way first, so that those who stay awake gather on one.
    const bool is_remote = P::node_of(head) != P::node_of(P::cpu());
    if (queue.length() < (is_remote ? settings<P>().far : settings<P>().enough)) {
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
  struct Streak {
    u64 lock;
    u64 length;
  };

  static u64& crowded_until() { return P::template per_vm<Host>().crowded_until; }
  static Streak& streak() { return P::template per_cpu<Streak>(P::cpu()); }

  static bool is_host_crowded() {
    const u64 until = P::load(crowded_until(), Order::relaxed);
    return until != 0 && P::now().count < until;
  }

  // True once it is long enough. A CPU that moves between locks is not surplus: while it slept, the
  // others would run short of waiters.
  static bool extend_streak(u64 lock) {
    Streak& own = streak();
    const u64 before = P::read(own.lock) == lock ? P::read(own.length) : 0;
    P::write(own.lock, lock);
    P::write(own.length, before + 1);
    return before >= settings<P>().streak;
  }
};

}  // namespace pvlab::steady
