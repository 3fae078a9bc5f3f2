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
//      |   \--no head, or a preempted one--------> head --free-----> owner, naming the next head
//      |                                           ^  |
//      |             named, or the head has stopped|  |replaced
//      |                                           |  v
//      \--otherwise (if surplus, sleep first)----> queued
//
// The head. It chooses its successor while it waits, and names it in the same atomic that takes the
// lock. After `steal-window` it sets the claim. It yields to an owner that is preempted.
//
// The queue (steady_queue.hpp). Waiters spin on bells of their own. Turns go round the CPUs node by
// node, past those that are preempted, so handovers stay on a node until its waiters are served.
// While all run, a queued waiter is thus head after one round of the other CPUs and the turn under
// way, and a turn lasts at most `steal-window` and two holds. docs/steady.md has the exceptions.
//
// Expiry. Each queued waiter looks at the word now and then. It replaces a head that is preempted,
// that has left the lock free for `grace`, or that has not claimed since the last look. The last
// two need no hint from the host. A head that was replaced queues again when it next runs.
//
// Sleep (steady_surplus.hpp). On a crowded host, a CPU that keeps finding a head at the same lock
// sleeps once before it queues. It sleeps on a timer and outside the queue, so no waiter for
// this lock waits for it, sleeps because of it, or has to wake it.
#pragma once

#include "lock_word.hpp"
#include "steady_queue.hpp"
#include "steady_surplus.hpp"

namespace pvlab {
namespace steady {

inline constexpr u32 owner_mask = 0xffff;
inline constexpr u32 head_mask = 0x7fff'0000;
inline constexpr u32 claimed = 1U << 31U;

constexpr u32 owned_by(CpuId cpu) { return number(cpu) + 1; }
constexpr u32 headed_by(CpuId cpu) { return (number(cpu) + 1) << 16U; }
constexpr CpuId owner_of(u32 word) { return CpuId{(word & owner_mask) - 1}; }
constexpr CpuId head_of(u32 word) { return CpuId{((word & head_mask) >> 16U) - 1}; }
constexpr bool is_free(u32 word) { return (word & owner_mask) == 0; }
constexpr bool has_head(u32 word) { return (word & head_mask) != 0; }
constexpr bool is_claimed(u32 word) { return (word & claimed) != 0; }

// True if the word, which shows a free lock, stays as it is for longer than a running head needs.
template <Platform P>
bool outlasts_grace(const LockWord& word, u32 found) {
  return !P::spin_until(
              SpinLimit{.deadline = deadline_in<P>(settings<P>().grace_ns)},
              [=](u32 now) { return now != found; }, watch(word.whole, Order::relaxed))
              .met;
}

// One CPU's way through the slow path. Every atomic that sets the owner acquires, and pairs with
// the release in unlock().
template <Platform P>
class Waiter {
 public:
  Waiter(LockWord& word, u32 found) : word_(word), found_(found), queue_(&word) {}

  void take_lock() {
    Role role = arrive();
    if (role == Role::queued && Surplus<P>::sleep_if_surplus(&word_)) {
      found_ = P::load(word_.whole, Order::relaxed);
      role = arrive();
    }
    if (has_lock_as(role)) {
      return;
    }
    P::count(Event::steady_queued);
    while (!has_lock_as(queue_up())) {
    }
    // A handler has used the bell and the place of any wait that it interrupted, which must rejoin.
    if (P::in_interrupt()) {
      Queue<P>::ring(P::cpu());
    }
  }

 private:
  enum class Role : u8 { owner, head, queued };

  static bool is_head(u32 word) { return (word & head_mask) == headed_by(P::cpu()); }
  [[nodiscard]] bool lacks_running_head() const {
    return !has_head(found_) || P::is_preempted(head_of(found_));
  }
  bool change_word(u32 desired, Order order) {
    return P::compare_exchange(word_.whole, found_, desired, order);
  }

  bool has_lock_as(Role role) { return role == Role::owner || (role == Role::head && lead()); }

  Role arrive() {
    for (;;) {
      if (is_head(found_) || lacks_running_head()) {
        if (const Role role = take_heads_place(); role != Role::queued) {
          Surplus<P>::note_shortage();
          return role;
        }
      } else if (!is_free(found_) || is_claimed(found_)) {
        return Role::queued;
      } else if (change_word(found_ | owned_by(P::cpu()), Order::acquire)) {
        P::count(Event::steady_steal);
        return Role::owner;
      }
    }
  }

  // Fails if somebody else gets that place first. Any claim goes with the old head, and its turn
  // becomes this CPU's, so that the round loses no ground. A free lock is taken in the same step,
  // or two waiters could replace each other for ever.
  Role take_heads_place() {
    const u32 old_head = found_ & head_mask;
    turn_ = has_head(found_) ? head_of(found_) : P::cpu();
    while (!change_word(
        is_free(found_) ? owned_by(P::cpu()) : (found_ & owner_mask) | headed_by(P::cpu()),
        Order::seq_cst)) {
      if ((found_ & head_mask) != old_head) {
        return Role::queued;
      }
    }
    P::count(has_head(found_) ? Event::steady_head_replaced : Event::steady_head_vacant);
    if (!is_free(found_)) {
      return Role::head;
    }
    call_late_successor();
    return Role::owner;
  }

  // The queue is left before the word is touched, and only through the head's place. So a head
  // whose atomic succeeds never names a waiter that has gone.
  Role queue_up() {
    const bool is_vacant = !queue_.join() && finds_head_missing(/*may_expire=*/false);
    const bool is_called = !is_vacant && wait_for_call();
    queue_.leave();
    turn_ = P::cpu();
    return is_called || is_head(found_) ? Role::head : take_heads_place();
  }

  // True if the bell rang, and false if a look found the head missing.
  bool wait_for_call() {
    do {
      // The more waiters, the rarer each one's looks, which keeps their traffic on the word level.
      if (next_look_ == Ticks::never()) {
        next_look_ = deadline_in<P>(settings<P>().look_period_ns * (queue_.length() + 1));
      }
      if (Queue<P>::await_bell(next_look_)) {
        return true;
      }
      next_look_ = Ticks::never();
    } while (!finds_head_missing(/*may_expire=*/true));
    return false;
  }

  // Also if this CPU has been named, and its bell has yet to ring.
  bool finds_head_missing(bool may_expire) {
    found_ = P::load(word_.whole, Order::seq_cst);
    return is_head(found_) || lacks_running_head() || (may_expire && has_head_expired());
  }

  bool has_head_expired() {
    const bool is_idle = (found_ & ~owner_mask) == head_at_last_look_;
    head_at_last_look_ = found_ & head_mask;
    if (is_idle || (is_free(found_) && outlasts_grace<P>(word_, found_))) {
      P::count(Event::steady_head_expired);
      return true;
    }
    return false;
  }

  // True with the lock, and false if this CPU is not the head, or no longer.
  bool lead() {
    P::mark_head();
    u32 next = 0;
    Ticks claim_at = Ticks::never();
    found_ = headed_by(P::cpu());
    for (u64 tries = 0;; ++tries) {
      if (next == 0) {
        next = choose_successor();
      }
      found_ &= ~owner_mask;
      // Seq_cst pairs with Queue::join().
      if (change_word(owned_by(P::cpu()) | next, Order::seq_cst)) {
        next != 0 ? Queue<P>::ring(head_of(next)) : call_late_successor();
        return true;
      }
      if (!is_head(found_)) {
        return false;
      }
      const Ticks now = P::now();
      if (tries == 0) {
        claim_at = now + P::ticks_from_ns(settings<P>().steal_window_ns);
      }
      if (now >= claim_at && !is_claimed(found_)) {
        P::count(Event::steady_claim);
        found_ = P::fetch_or(word_.whole, claimed, Order::relaxed) | claimed;
      } else if (tries < settings<P>().tries) {
        // A load and then an atomic would move the line twice, which a short hold would feel.
        pause_until(now + P::ticks_from_ns(settings<P>().try_gap_ns));
        continue;
      }
      if (watch_owner(is_claimed(found_) ? Ticks::never() : claim_at)) {
        next = 0;  // chosen too long ago
      }
      if (!is_head(found_)) {
        return false;
      }
    }
  }

  static void pause_until(Ticks deadline) {
    P::spin_until(
        SpinLimit{.deadline = deadline}, [](u8 /*unused*/) { return false; },
        watch(never_set(), Order::relaxed));
  }

  // Until the word changes or the deadline passes. True if it yielded to the owner instead.
  bool watch_owner(Ticks deadline) {
    if (is_free(found_) || !is_head(found_)) {
      return false;
    }
    const u32 held = found_;
    const u8& is_preempted =
        P::has(Feature::yield) ? P::preempted_flag(owner_of(held)) : never_set();
    const Spun spun = P::spin_until(
        SpinLimit{.deadline = deadline},
        [&](u32 word, u8 preempted) {
          found_ = word;
          return word != held || preempted != 0;
        },
        watch(word_.whole, Order::relaxed), watch(is_preempted, Order::relaxed));
    if (!spun.met || found_ != held) {
      return false;
    }
    P::count(Event::steady_yield);
    P::yield_to(owner_of(held));
    return true;
  }

  // As the word's head bits, which are 0 for nobody.
  [[nodiscard]] u32 choose_successor() const {
    u32 skipped = 0;
    const std::optional<CpuId> next = queue_.next_after(turn_, [&](CpuId cpu) {
      const bool is_preempted = P::is_preempted(cpu);
      skipped += is_preempted ? 1 : 0;
      return !is_preempted;
    });
    if (skipped != 0) {
      P::count(Event::steady_skip, skipped);
      Surplus<P>::note_preempted(skipped);
    }
    return next ? headed_by(*next) : 0;
  }

  // For an owner that has named no head. Somebody may have queued and still have seen the old one.
  void call_late_successor() {
    const u32 next = choose_successor();
    found_ = owned_by(P::cpu());
    if (next != 0 && change_word(found_ | next, Order::relaxed)) {
      P::count(Event::steady_late_successor);
      Queue<P>::ring(head_of(next));
    }
  }

  struct NeverSet {
    u8 flag;
  };
  static const u8& never_set() { return P::template per_vm<NeverSet>().flag; }

  LockWord& word_;
  u32 found_;  // the word as last seen
  Queue<P> queue_;
  CpuId turn_{};  // whose turn this CPU has as the head
  u32 head_at_last_look_ = 0;
  Ticks next_look_ = Ticks::never();  // kept through vain rings, which must not put a look off
};

}  // namespace steady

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
    if (!P::compare_exchange(word_.whole, found, steady::owned_by(P::cpu()), Order::acquire))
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

  [[gnu::noinline]] void lock_slow(u32 found) { steady::Waiter<P>(word_, found).take_lock(); }

  LockWord word_;
};

}  // namespace pvlab
