// One lock for dedicated, NUMA and overcommitted hosts: test-and-set, with a queue that only
// decides which waiter may poll the lock word. That waiter is the queue head. A CPU outside the
// queue may "steal" a free lock ahead of it, which keeps the lock busy if the head is slow.
//
//   bit     31  claimed: the head has waited for `steal-window`, and forbids lock stealing
//   bits 16-30  head: CPU + 1, or 0 if there is none
//   bits  0-15  owner: CPU + 1, or 0 if the lock is free
//
// The lock is taken only by a compare-and-swap (CAS) that finds no owner, and released by a store
// of zero to the owner. Mutual exclusion rests on that alone. Unlike an MCS lock, it is never
// handed to a waiter, and its queue has no links. So any waiter can replace a frozen head (one that
// does not run, usually because its vCPU is preempted) with one CAS of the head field.
//
// Read steady_waiter.hpp next. It has the slow path's state diagram, and says how a frozen head is
// detected and replaced. The other headers are its parts:
//
//   steady_word.hpp      The fields of the lock word
//   steady_queue.hpp     The queue: a bitmap of waiting CPUs, and a wake-up flag for each
//   steady_turn.hpp      The choice of the next head: round-robin, past preempted waiters
//   steady_visit.hpp     NUMA batching: how long the heads may all come from one node
//   steady_surplus.hpp   Backoff: which waiters sleep on an overcommitted host
//   steady_history.hpp   What each CPU remembers of its earlier waits
//   steady_settings.hpp  The parameters, which comments name as in `grace`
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
    // Under heavy contention the CAS would fail, and take the cache line from owner and head.
    if (steady::History<P>::expects_queue(&word_)) [[unlikely]] {
      lock_without_trying();
    } else if (!P::compare_exchange(word_.whole, found, steady::owned_by(P::cpu()), Order::acquire))
        [[unlikely]] {
      lock_slow(found);
    }
  }

  // Steals like an arrival. It waits out a claim on a free lock, for `grace` at most, or a frozen
  // head would shut out a caller who only ever tries. Its CAS then clears the claim.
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
