// One CPU's way through the slow path of `steady`, which steady.hpp explains.
#pragma once

#include "steady_queue.hpp"
#include "steady_surplus.hpp"
#include "steady_word.hpp"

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

  struct Successor {
    u32 head = 0;  // as the word's head bits, which are 0 for nobody
    Ticks visit_ends{};
  };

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
      Queue<P>::ring(P::cpu(), Ticks{});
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
  //
  // A waiter that is back always looks at the word: it may have been named since it left, and
  // those who joined before that may be relying on it.
  Role queue_up(bool is_back) {
    const bool has_company = queue_.join();
    History<P>::expect_queue(&word_, has_company && !Surplus<P>::is_host_crowded());
    const bool is_vacant = (is_back || !has_company) && finds_head_missing(/*may_expire=*/false);
    const bool is_called = !is_vacant && wait_for_call();
    queue_.leave();
    turn_ = P::cpu();
    return is_called || is_head(found_) ? Role::head : take_heads_place();
  }

  // True if the bell rang, and false if a look found the head missing.
  bool wait_for_call() {
    do {
      if (next_look_ == Ticks::never()) {
        next_look_ = time_of_next_look();
      }
      if (const std::optional<Ticks> visit_ends = Queue<P>::await_bell(next_look_)) {
        visit_ends_ = *visit_ends;
        return true;
      }
      next_look_ = Ticks::never();
      has_looked_ = true;
    } while (!finds_head_missing(/*may_expire=*/true));
    return false;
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
    Successor next;
    Ticks since{};
    found_ = headed_by(P::cpu());
    for (u64 tries = 0;; ++tries) {
      if (next.head == 0) {
        next = choose_successor();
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
        pause_until(now + P::ticks_from_ns(settings<P>().try_gap_ns));
      } else if (watch_owner(is_claimed(found_) ? Ticks::never() : claim_at)) {
        next = {};  // chosen too long ago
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

  [[nodiscard]] Successor choose_successor() const {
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
    if (!next) {
      return {};
    }
    if (is_on_visited_node(*next)) {
      return {headed_by(*next), visit_ends_};
    }
    // Another round pays only where the same CPUs keep coming back.
    if (!History<P>::expects_queue(&word_)) {
      return {headed_by(*next), Ticks{}};
    }
    const Ticks now = P::now();
    if (const std::optional<CpuId> first = now < visit_ends_ ? first_on_node() : std::nullopt) {
      P::count(Event::steady_round_repeated);
      return {headed_by(*first), visit_ends_};
    }
    // Only a move to another node starts a visit, so nothing on a node can prolong one.
    return {headed_by(*next), now + P::ticks_from_ns(settings<P>().visit_ns)};
  }

  [[nodiscard]] std::optional<CpuId> first_on_node() const {
    return queue_.next_after(
        turn_, [&](CpuId cpu) { return is_on_visited_node(cpu) && !P::is_preempted(cpu); });
  }

  [[nodiscard]] bool is_on_visited_node(CpuId cpu) const {
    return P::node_of(cpu) == P::node_of(turn_);
  }

  static void call(Successor next) { Queue<P>::ring(head_of(next.head), next.visit_ends); }

  // For an owner that has named no head. Somebody may have queued and still have seen the old one.
  void call_late_successor() {
    const Successor next = choose_successor();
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
  CpuId turn_{};        // whose turn this CPU has as the head
  Ticks visit_ends_{};  // as the bell told it; a head that was not called repeats no round
  bool has_looked_ = false;
  u32 head_at_last_look_ = 0;
  Ticks next_look_ = Ticks::never();  // kept through vain rings, which must not put a look off
};

}  // namespace pvlab::steady
