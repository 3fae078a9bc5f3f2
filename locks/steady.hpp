// One lock for dedicated, NUMA and overcommitted hosts: test-and-set with a queue that only
// advises.
//
//   bit     31  claimed: the head forbids stealing
//   bits 16-30  head: the one waiter that polls the word, as CPU + 1, or 0
//   bits  0-15  owner: CPU + 1, or 0 if the lock is free
//
// The lock is taken only by a compare-and-swap that finds no owner, and released by a store of zero
// to the owner. Exclusion rests on that alone. The lock is never handed to anybody, so a waiter
// that stops has nothing that the others cannot take from it.
//
//   arrival --free, not claimed------------------------------------> owner
//    | |   \--no head, or a preempted one--------> head --free-----> owner, naming the next head
//    | |                                           ^  |
//    | |             named, or the head has stopped|  |replaced
//    | |                                           |  v
//    | \--otherwise (if surplus, sleep first)----> queued
//    \----by habit, without trying the word--------^
//
// The head (steady_waiter.hpp). It chooses its successor while it waits, and names it in the same
// atomic that takes the lock. After `steal-window` it sets the claim. It yields to an owner that is
// preempted.
//
// The queue (steady_queue.hpp, steady_turn.hpp). Waiters spin on bells of their own. Turns go round
// the CPUs node by node, past those that are preempted. They go round a node again for its share
// of the `tour`, unless a node has lately run out of waiters in its own (steady_visit.hpp). So
// while all run, a queued waiter is head after the `tour` and one turn of each CPU. docs/steady.md
// has the exceptions.
//
// Habit (steady_history.hpp). A CPU that keeps queueing for one lock, behind other waiters, queues
// without trying the word. Under heavy contention only owner and head then touch that line. The
// habit ends when it finds no waiter, has to take the head's place, or the host is crowded.
//
// Expiry. Each queued waiter looks at the word now and then. It replaces a head that is preempted,
// that has left the lock free for `grace`, or that was there at the last look and does not claim.
// The last two need no hint from the host. A head that was replaced queues again when it next runs.
//
// Wariness. Without such hints, a crowded host fills the queue with stopped waiters, and each must
// expire in turn. A CPU that has seen two expire stays out of the queue for `wary`, and steals.
//
// Sleep (steady_surplus.hpp). On a crowded host, a CPU that keeps finding a head at the same lock
// sleeps once before it queues. It sleeps on a timer and outside the queue, so no waiter for
// this lock waits for it, sleeps because of it, or has to wake it. Large nodes take turns as the
// home, whose CPUs are slower to sleep, so the few that stay awake end up on one node.
#pragma once

#include "steady_waiter.hpp"

namespace pvlab {

template <Platform P>
class Steady {
 public:
  static constexpr LockInfo info{"steady",
                                 "test-and-set with a NUMA-ordered queue that waits for no waiter",
                                 QueueHead::always};
  static constexpr std::array counters{EventGroup::steady};
  using Settings = steady::Settings;

  void lock() {
    u32 found = 0;
    if (steady::History<P>::expects_queue(&word_)) [[unlikely]] {
      lock_without_trying();
    } else if (!P::compare_exchange(word_.whole, found, steady::owned_by(P::cpu()), Order::acquire))
        [[unlikely]] {
      lock_slow(found);
    }
  }

  // Steals like an arrival. It waits out a claim on a free lock, for `grace` at most, or a stopped
  // head would shut out a caller who only ever tries.
  bool try_lock() {
    for (u32 found = 0; steady::is_free(found);) {
      if (steady::is_claimed(found) && !steady::outlasts_grace<P>(word_, found)) {
        break;
      }
      const u32 taken = (found & steady::head_mask) | steady::owned_by(P::cpu());
      if (P::compare_exchange(word_.whole, found, taken, Order::acquire)) {
        return true;
      }
    }
    return false;
  }

  void unlock() { P::store(word_.halves[0], 0, Order::release); }

 private:
  static_assert(P::max_cpus < 1U << 15U, "the head has 15 bits for a CPU");

  [[gnu::noinline]] void lock_slow(u32 found) { steady::Waiter<P>(word_).take_lock(found); }
  [[gnu::noinline]] void lock_without_trying() {
    steady::Waiter<P>(word_).take_lock_without_trying();
  }

  LockWord word_;
};

}  // namespace pvlab
