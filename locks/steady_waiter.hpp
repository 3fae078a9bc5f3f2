// One CPU's way through the slow path of `steady`, which steady.hpp explains.
#pragma once

#include <algorithm>

#include "steady_turn.hpp"

namespace pvlab::steady {

// Every atomic that sets the owner acquires, and pairs with the release in unlock().
template <Platform P>
class Waiter {
 public:
  explicit Waiter(LockWord& word) : word_(word), queue_(&word) {}

  // After the fast path has found this in the word.
  void take_lock(u32 found) {
    found_ = found;
    Role role = arrive();
    if (role == Role::queued && !P::has(Feature::steal_time) && History<P>::is_wary()) {
      P::count(Event::steady_wary);
      role = arrive_again_until(History<P>::wary_until());
    }
    if (role == Role::queued && Surplus<P>::sleep_if_surplus(&word_)) {
      found_ = P::load(word_.whole, Order::relaxed);
      role = arrive();
    }
    if (!has_lock_as(role)) {
      take_lock_from_queue();
    }
  }

  // In place of the fast path. It cannot tell that it is surplus, having seen no head.
  void take_lock_without_trying() {
    P::count(Event::steady_queued_at_once);
    History<P>::note_wait(&word_);
    take_lock_from_queue();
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

  void take_lock_from_queue() {
    P::count(Event::steady_queued);
    for (bool is_back = false; !has_lock_as(queue_up(is_back)); is_back = true) {
    }
    // A handler has used the bell and the place of any wait that it interrupted, which must rejoin.
    if (P::in_interrupt()) {
      Queue<P>::ring(P::cpu(), no_visit);
    }
  }

  Role arrive() {
    for (;;) {
      if (is_head(found_) || lacks_running_head()) {
        if (const Role role = take_heads_place(); role != Role::queued) {
          History<P>::note_shortage();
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

  // Plain test-and-set, but for the claim of a head that runs.
  Role arrive_again_until(Ticks deadline) {
    Role role = Role::queued;
    while (role == Role::queued && P::now() < deadline) {
      if (is_claimed(found_) && leaves_free(found_)) {
        note_expiry();
        role = take_heads_place();
      } else {
        if (!is_free(found_) || is_claimed(found_)) {
          await_change<P>(word_, found_, deadline);
        }
        role = arrive();
      }
    }
    return role;
  }

  // Fails if somebody else gets that place first. Any claim goes with the old head, and its turn
  // becomes this CPU's, so that the round loses no ground. A free lock is taken in the same step,
  // or two waiters could replace each other for ever.
  Role take_heads_place() {
    const u32 old_head = found_ & head_mask;
    turn_ = Turn<P>(has_head(found_) ? head_of(found_) : P::cpu());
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
  //
  // A waiter that is back always looks at the word: it may have been named since it left, and
  // those who joined before that may be relying on it.
  Role queue_up(bool is_back) {
    const bool follows = queue_.join();
    History<P>::expect_queue(
        &word_, (follows || queue_.has_distant_company()) && !Surplus<P>::is_host_crowded());
    const bool is_vacant = (is_back || !follows) && finds_head_missing(/*may_expire=*/false);
    const std::optional<Ticks> visit_ends = is_vacant ? std::nullopt : wait_for_call();
    queue_.leave();
    if (visit_ends || is_head(found_)) {
      turn_ = Turn<P>::as_called(visit_ends.value_or(no_visit), &word_);
      return Role::head;
    }
    // Where heads stop and the host does not say so, only stealing keeps the lock busy.
    History<P>::expect_queue(&word_, false);
    return take_heads_place();
  }

  // What the bell told, or nothing if a look found the head missing.
  std::optional<Ticks> wait_for_call() {
    do {
      if (next_look_ == Ticks::never()) {
        next_look_ = time_of_next_look();
      }
      if (const std::optional<Ticks> visit_ends = Queue<P>::await_bell(next_look_)) {
        return visit_ends;
      }
      next_look_ = Ticks::never();
      has_looked_ = true;
    } while (!finds_head_missing(/*may_expire=*/true));
    return std::nullopt;
  }

  // The more waiters, the rarer each one's looks, which keeps their traffic on the word level. The
  // first are spread out, or a queue that filled at once would go unwatched for a whole interval.
  [[nodiscard]] Ticks time_of_next_look() const {
    const u32 waiters = queue_.length();
    const Ticks now = P::now();
    const u32 periods = has_looked_ ? waiters : scattered(now.count, waiters + 1);
    return now + P::ticks_from_ns(settings<P>().look_period_ns * (periods + 1));
  }

  // Also if this CPU has been named, and its bell has yet to ring.
  bool finds_head_missing(bool may_expire) {
    found_ = P::load(word_.whole, Order::seq_cst);
    return is_head(found_) || lacks_running_head() || (may_expire && has_head_expired());
  }

  bool has_head_expired() {
    const bool seems_idle = (found_ & ~owner_mask) == head_at_last_look_;
    head_at_last_look_ = found_ & head_mask;
    if (seems_idle ? fails_to_claim() : leaves_free(found_)) {
      note_expiry();
      return true;
    }
    return false;
  }

  static void note_expiry() {
    P::count(Event::steady_head_expired);
    if (!P::has(Feature::steal_time)) {
      History<P>::note_expiry();
    }
  }

  [[nodiscard]] bool leaves_free(u32 word) const {
    return is_free(word) && outlasts_grace<P>(word_, word);
  }

  // The same head at two looks may be in two turns, if its node's round was repeated. So it gets
  // the time in which a running head would claim.
  [[nodiscard]] bool fails_to_claim() const {
    const Ticks deadline = deadline_in<P>(settings<P>().steal_window_ns + settings<P>().grace_ns);
    for (u32 seen = found_; (seen & ~owner_mask) == head_at_last_look_;) {
      if (leaves_free(seen) || P::now() >= deadline || !await_change<P>(word_, seen, deadline)) {
        return true;
      }
    }
    return false;
  }

  // True with the lock, and false if this CPU is not the head, or no longer.
  bool lead() {
    P::mark_head();
    Successor next;
    Ticks since{};
    found_ = headed_by(P::cpu());
    for (u64 tries = 0;; ++tries) {
      if (next.head == 0) {
        next = turn_.choose_successor(queue_);
      }
      found_ &= ~owner_mask;
      // Seq_cst pairs with Queue::join().
      if (change_word(owned_by(P::cpu()) | next.head, Order::seq_cst)) {
        next.head != 0 ? call(next) : call_late_successor();
        return true;
      }
      const Ticks now = P::now();
      since = tries == 0 ? now : since;
      const Ticks claim_at = since + P::ticks_from_ns(settings<P>().steal_window_ns);
      if (now >= claim_at && is_head(found_) && !is_claimed(found_)) {
        P::count(Event::steady_claim);
        found_ = P::fetch_or(word_.whole, claimed, Order::relaxed) | claimed;
      }
      if (is_head(found_) && tries < settings<P>().tries &&
          now < since + P::ticks_from_ns(settings<P>().try_window_ns)) {
        // A load and then an atomic would move the line twice, and each handover would feel it.
        pause_until(now + gap_between_tries());
      } else if (watch_owner(is_claimed(found_) ? Ticks::never() : claim_at)) {
        next = {};  // chosen too long ago
      }
      if (!is_head(found_)) {
        return false;
      }
    }
  }

  // In a longer pause a running head would seem to have stopped.
  static Ticks gap_between_tries() {
    return P::ticks_from_ns(std::min(settings<P>().try_gap_ns, settings<P>().grace_ns / 2));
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

  static void call(Successor next) { Queue<P>::ring(head_of(next.head), next.visit_ends); }

  // For an owner that has named no head. Somebody may have queued and still have seen the old one.
  void call_late_successor() {
    const Successor next = turn_.choose_successor(queue_);
    found_ = owned_by(P::cpu());
    if (next.head != 0 && change_word(found_ | next.head, Order::relaxed)) {
      P::count(Event::steady_late_successor);
      call(next);
    }
  }

  struct NeverSet {
    u8 flag;
  };
  static const u8& never_set() { return P::template per_vm<NeverSet>().flag; }

  LockWord& word_;
  u32 found_ = 0;  // the word as last seen
  Queue<P> queue_;
  Turn<P> turn_;
  bool has_looked_ = false;
  u32 head_at_last_look_ = 0;
  Ticks next_look_ = Ticks::never();  // kept through vain rings, which must not put a look off
};

}  // namespace pvlab::steady
