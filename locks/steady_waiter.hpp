// The slow path of `steady`: one CPU's way to the lock. steady.hpp has the word's layout.
//
//          fast path failed
//                 |
//                 v               (*) Tries the word. It may steal the lock, or take the
//             arriving (*)            place of a missing or frozen head, and so go straight
//                 |                   to `owner` or `head`.
//                 v
//           test_and_set (*)      Passes through unless heads keep timing out
//                 |
//                 v
//            backing_off (*)      Sleeps only if the host is overcommitted
//                 |
//                 v
//   +--------> joining (+) <----- fast path skipped, because this CPU expects a queue
//   |             |
//   |             v       timer                       head missing
//   |          queued ------------> checking_head (+) -------------> replacing_head
//   |             |   <------------                    or frozen       |   |   |
//   |       woken |     not frozen                                     |   |   | the head field
//   | replaced    v                              lock held             |   |   | changed first
//   +---------- head <-------------------------------------------------+   |   v
//                 |                                                        |  joining
//       lock free v                              lock free                 |
//               owner <----------------------------------------------------+
//
//   (+) Goes to `head` if the word already names this CPU. `joining` also goes straight to
//       `replacing_head` if it finds the head missing or preempted.
//
// The head is "missing" if the head field is 0. A spurious wake-up also takes the arrow `replaced`.
//
// A frozen head is detected by the queued waiters, each of which stops spinning now and then
// to check it (check_head). The head counts as frozen if
//
//   1. the host reports its vCPU as preempted, which arrivals test too; or
//   2. it leaves the lock free for `grace`, where a running head would have taken it; or
//   3. it is the head at two checks in a row, and then does not claim within `steal-window` and
//      `grace`, where a running head would have.
//
// Rule 1 needs "steal time", the host's report of preemption, which is unrelated to lock stealing.
// Rules 2 and 3 are timeouts, and need no help from the host. Rule 3 is for when stealers keep the
// lock too busy for rule 2. A head that freezes after its claim stops them, so rule 2 finds it.
//
// The waiter then replaces the head with one CAS on the lock word (take_head_place). If the lock is
// held, it becomes the head. If the lock is free, it becomes the owner and appoints the next head.
//
// Nobody tells the old head. When it runs again, its CAS for the lock fails because the word no
// longer names it, and it rejoins the queue (wait_as_head). One that froze while still queued gets
// there too, by its pending wake-up. So a false alarm costs it only its turn.
#pragma once

#include <algorithm>

#include "steady_turn.hpp"

namespace pvlab::steady {

// Every CAS that sets the owner acquires, and pairs with the release in unlock().
template <Platform P>
class Waiter {
 public:
  explicit Waiter(LockWord& word) : word_(word), queue_(&word) {}

  // After the fast path has found this in the word.
  void take_lock(u32 found) {
    found_ = found;
    run(State::arriving);
  }

  // In place of the fast path. It has seen no head, so it cannot tell whether to back off.
  void take_lock_without_trying() {
    P::count(Event::steady_queued_at_once);
    History<P>::record_wait(&word_);
    run(State::joining);
  }

 private:
  enum class State : u8 {
    arriving,
    test_and_set,
    backing_off,
    joining,
    queued,
    checking_head,
    replacing_head,
    head,
    owner,
  };

  void run(State state) {
    while (state != State::owner) {
      // clang-format off
      switch (state) {
        case State::arriving:       state = arrive();        break;
        case State::test_and_set:   state = test_and_set();  break;
        case State::backing_off:    state = back_off();      break;
        case State::joining:        state = join_queue();    break;
        case State::queued:         state = wait_in_queue(); break;
        case State::checking_head:  state = check_head();    break;
        case State::replacing_head: state = replace_head();  break;
        case State::head:           state = wait_as_head();  break;
        case State::owner:                                   break;
      }
      // clang-format on
    }
    // An interrupt handler has used this CPU's queue bit and wake-up flag. A spurious wake-up makes
    // any wait that it interrupted rejoin its queue.
    if (has_queued_ && P::in_interrupt()) {
      Queue<P>::wake(P::cpu(), no_batch);
    }
  }

  // The states, in the diagram's order. Each returns the next.

  State arrive() { return try_word().value_or(State::test_and_set); }

  // Without steal time, frozen waiters cannot be skipped, and each must time out as the head. A CPU
  // that has seen this stays out of the queue and steals. It still respects a running head's claim.
  State test_and_set() {
    if (P::has(Feature::steal_time) || !History<P>::is_in_fallback()) {
      return State::backing_off;
    }
    P::count(Event::steady_wary);
    const Ticks deadline = History<P>::fallback_end();
    std::optional<State> next;
    while (!next && P::now() < deadline) {
      if (is_claimed(found_) && head_leaves_lock_free(found_)) {
        record_head_timeout();
        next = take_head_place();
      } else {
        if (!can_steal(found_)) {
          found_ = wait_for_change<P>(word_, found_, deadline);
        }
        next = try_word();
      }
    }
    return next.value_or(State::backing_off);
  }

  // The sleep is on a timer and outside the queue, so no waiter for this lock waits for the
  // sleeper or has to wake it.
  State back_off() {
    const Waits waits = History<P>::record_wait(&word_);
    if (!Backoff<P>::should_sleep(waits)) {
      return State::joining;
    }
    if (waits.since_needed < settings<P>().home_stay) {
      const u32 node_cpus = count_own_node_cpus<P>();
      if (Backoff<P>::is_own_node_preferred(node_cpus)) {
        P::count(Event::steady_kept_awake);
        return State::joining;
      }
    }
    P::count(Event::steady_sleep);
    History<P>::record_sleep();
    P::sleep(settings<P>().sleep_ns);
    found_ = P::load(word_.whole, Order::relaxed);
    return try_word().value_or(State::joining);
  }

  State join_queue() {
    const bool is_rejoining = has_queued_;
    if (!is_rejoining) {
      P::count(Event::steady_queued);
      has_queued_ = true;
    }
    const u64 earlier_waiters = queue_.join();
    const bool has_predecessor = queue_.has_running_waiter_in(earlier_waiters);
    History<P>::predict_queue(&word_, (has_predecessor || queue_.has_running_waiter_elsewhere()) &&
                                          !Backoff<P>::is_host_overcommitted());
    if (has_predecessor && !is_rejoining) {
      return State::queued;
    }
    // With no predecessor, the last head may have missed this CPU's bit. And a CPU that rejoins may
    // have been made the head since it left, with other waiters relying on it.
    found_ = P::load(word_.whole, Order::seq_cst);
    if (this_cpu_is_head(found_)) {
      return leave_queue_as_head(no_batch);
    }
    return has_running_head(found_) ? State::queued : State::replacing_head;
  }

  State wait_in_queue() {
    // A spurious wake-up must not delay the next check of the head, so an earlier timer is kept.
    if (next_check_ == Ticks::never()) {
      next_check_ = time_of_next_check();
    }
    const std::optional<Ticks> batch_end = Queue<P>::wait_for_wake_up(next_check_);
    return batch_end ? leave_queue_as_head(*batch_end) : State::checking_head;
  }

  State check_head() {
    next_check_ = Ticks::never();
    has_checked_ = true;
    found_ = P::load(word_.whole, Order::seq_cst);
    if (this_cpu_is_head(found_)) {  // the wake-up is still on its way
      return leave_queue_as_head(no_batch);
    }
    if (!has_running_head(found_)) {  // rule 1
      return State::replacing_head;
    }
    const bool is_claim_overdue = (found_ & head_mask) == last_head_ && !is_claimed(found_);
    last_head_ = found_ & head_mask;
    if (is_claim_overdue ? head_fails_to_claim() : head_leaves_lock_free(found_)) {  // rules 3, 2
      record_head_timeout();
      return State::replacing_head;
    }
    return State::queued;
  }

  State replace_head() {
    queue_.leave();
    // Where heads freeze and the host does not say so, only stealing keeps the lock busy.
    History<P>::predict_queue(&word_, false);
    return take_head_place().value_or(State::joining);
  }

  // The head chooses its successor while it waits. One CAS then takes the lock, clears the claim
  // and makes the successor the head. That CAS fails if this CPU has been replaced.
  State wait_as_head() {
    P::mark_head();
    Successor next;
    Ticks since{};
    found_ = headed_by(P::cpu());  // assumed, to save a load: the first CAS checks it
    for (u64 tries = 0; this_cpu_is_head(found_); ++tries) {
      if (next.head == 0) {
        next = turn_.choose_successor(queue_);
      }
      found_ &= ~owner_mask;  // so that the CAS succeeds only on a free lock
      // Seq_cst pairs with Queue::join().
      if (compare_exchange(owned_by(P::cpu()) | next.head, Order::seq_cst)) {
        next.head != 0 ? wake(next) : appoint_late_successor();
        return State::owner;
      }
      const Ticks now = P::now();
      since = tries == 0 ? now : since;
      const Ticks claim_at = since + P::ticks_from_ns(settings<P>().steal_window_ns);
      if (now >= claim_at && this_cpu_is_head(found_) && !is_claimed(found_)) {
        P::count(Event::steady_claim);
        // If this CPU has just been replaced, the claim is a stray one. It only holds up stealing,
        // until the next CAS that takes the lock or the head's place clears it.
        found_ = P::fetch_or(word_.whole, claimed, Order::relaxed) | claimed;
      }
      if (!this_cpu_is_head(found_)) {
        break;
      }
      if (tries < settings<P>().tries &&
          now < since + P::ticks_from_ns(settings<P>().try_window_ns)) {
        // At first it polls with the CAS itself: a load before it would move the cache line twice.
        pause_until(now + gap_between_tries());
      } else if (!is_free(found_)) {
        const SpinEnd end = spin_on_owner(is_claimed(found_) ? Ticks::never() : claim_at);
        if (end == SpinEnd::owner_preempted) {
          P::count(Event::steady_yield);
          P::yield_to(owner_of(found_));
          next = {};  // chosen too long ago
        }
      }
    }
    return State::joining;  // replaced, or the wake-up was spurious
  }

  // Detecting a frozen head. The timeouts spin for a bounded time, and write nothing.

  // "Running" only means not reported as preempted. Without steal time, a frozen head passes.
  static bool has_running_head(u32 word) {
    return has_head(word) && !P::is_preempted(head_of(word));
  }

  // Rule 2. Spins for up to `grace`.
  [[nodiscard]] bool head_leaves_lock_free(u32 word) const {
    return is_free(word) && outlasts_grace<P>(word_, word);
  }

  // Rule 3. The same head at two checks may have had the lock in between, and be the head anew. So
  // this spins for the time in which a running head would claim. Rule 2 applies meanwhile.
  [[nodiscard]] bool head_fails_to_claim() const {
    const Ticks deadline = deadline_in<P>(settings<P>().steal_window_ns + settings<P>().grace_ns);
    u32 seen = found_;
    while ((seen & head_mask) == last_head_ && !is_claimed(seen)) {
      if (head_leaves_lock_free(seen) || P::now() >= deadline) {
        return true;
      }
      const u32 before = seen;
      seen = wait_for_change<P>(word_, before, deadline);
      if (seen == before) {
        return true;
      }
    }
    return false;
  }

  // The more waiters, the rarer each one's checks, which keeps their total traffic level. First
  // checks are spread out, or a queue that filled at once would go unwatched for a whole interval.
  [[nodiscard]] Ticks time_of_next_check() const {
    const u32 waiters = queue_.length();
    const Ticks now = P::now();
    const u32 periods = has_checked_ ? waiters : hash_below(now.count, waiters + 1);
    return now + P::ticks_from_ns(settings<P>().look_period_ns * (periods + 1));
  }

  static void record_head_timeout() {
    P::count(Event::steady_head_expired);
    if (!P::has(Feature::steal_time)) {
      History<P>::record_head_timeout();
    }
  }

  // Becoming the head or the owner.

  // Overwrites the head field and clears the claim. Returns `head` or `owner`, or nothing if
  // the head field changed first. A free lock is taken in the same CAS, or two waiters could
  // replace each other for ever. That leaves the head field empty, for a successor.
  std::optional<State> take_head_place() {
    const u32 old_head = found_ & head_mask;
    // The round-robin order goes on from the old head, so that no waiter is passed over.
    turn_ = Turn<P>(has_head(found_) ? head_of(found_) : P::cpu());
    while (!compare_exchange(
        is_free(found_) ? owned_by(P::cpu()) : (found_ & owner_mask) | headed_by(P::cpu()),
        Order::seq_cst)) {
      if ((found_ & head_mask) != old_head) {
        return std::nullopt;
      }
    }
    P::count(has_head(found_) ? Event::steady_head_replaced : Event::steady_head_vacant);
    if (!is_free(found_)) {
      return State::head;
    }
    appoint_late_successor();
    return State::owner;
  }

  // For a CPU outside the queue. Takes the head's place or steals the lock, and returns `head` or
  // `owner`. Returns nothing if it has to wait.
  std::optional<State> try_word() {
    for (;;) {
      if (this_cpu_is_head(found_) || !has_running_head(found_)) {
        if (const std::optional<State> next = take_head_place()) {
          History<P>::record_needed();
          return next;
        }
      } else if (!can_steal(found_)) {
        return std::nullopt;
      } else if (compare_exchange(found_ | owned_by(P::cpu()), Order::acquire)) {
        P::count(Event::steady_steal);
        return State::owner;
      }
    }
  }

  // A waiter leaves the queue only here or to replace the head, and before it writes the word. So a
  // head whose CAS succeeds never appoints a waiter that has gone for good: one that has left but
  // not yet written finds itself named, in wait_as_head() or when it rejoins.
  State leave_queue_as_head(Ticks batch_end) {
    queue_.leave();
    turn_ = Turn<P>::inherit(batch_end, &word_);
    return State::head;
  }

  // For an owner that has left the head field empty. A CPU may have queued just before, and still
  // have seen the old head. If the CAS fails, a new head or the waiters' checks take over.
  void appoint_late_successor() {
    const Successor next = turn_.choose_successor(queue_);
    found_ = owned_by(P::cpu());
    if (next.head != 0 && compare_exchange(found_ | next.head, Order::relaxed)) {
      P::count(Event::steady_late_successor);
      wake(next);
    }
  }

  static void wake(Successor next) { Queue<P>::wake(head_of(next.head), next.batch_end); }

  // The head's spinning.

  enum class SpinEnd : u8 { word_changed, owner_preempted, deadline };

  SpinEnd spin_on_owner(Ticks deadline) {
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
    if (!spun.met) {
      return SpinEnd::deadline;
    }
    return found_ != held ? SpinEnd::word_changed : SpinEnd::owner_preempted;
  }

  // In a longer pause a running head would seem frozen.
  static Ticks gap_between_tries() {
    return P::ticks_from_ns(std::min(settings<P>().try_gap_ns, settings<P>().grace_ns / 2));
  }

  static void pause_until(Ticks deadline) {
    P::spin_until(
        SpinLimit{.deadline = deadline}, [](u8 /*unused*/) { return false; },
        watch(never_set(), Order::relaxed));
  }

  // Every spin must watch something.
  struct NeverSet {
    u8 flag;
  };
  static const u8& never_set() { return P::template per_vm<NeverSet>().flag; }

  static bool this_cpu_is_head(u32 word) { return (word & head_mask) == headed_by(P::cpu()); }

  // Expects found_ in the word. A failure updates found_.
  bool compare_exchange(u32 desired, Order order) {
    return P::compare_exchange(word_.whole, found_, desired, order);
  }

  LockWord& word_;
  u32 found_ = 0;  // the word as last seen
  Queue<P> queue_;
  Turn<P> turn_;
  bool has_queued_ = false;
  bool has_checked_ = false;
  u32 last_head_ = 0;                  // the head bits at the last check
  Ticks next_check_ = Ticks::never();  // never, while no timer is set
};

}  // namespace pvlab::steady
