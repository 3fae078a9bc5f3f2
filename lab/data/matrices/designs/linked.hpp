// Test-and-set in front of a linked queue that is thrown away when it stalls. It needs no table.
//
//   bit     31  claimed: the head forbids stealing
//   bits 27-30  epoch: tells this queue from those before it
//   bits 16-26  tail: the last waiter as CPU + 1, or 0
//   bits  0-15  owner
//
// The lock is taken only by a compare-and-swap that finds no owner. Links and calls are advice, and
// one that is stale or lost costs only time. So a waiter may abandon its node and use it again at
// once, and a CPU needs just one. Interrupt handlers do not queue: they poll the word.
//
// The head polls the word, claims after `steal-window`, and calls its successor once it has the
// lock. While it waits it dismisses successors that are preempted, and parks those of other NUMA
// nodes on a second list, which travels with the call and goes back in front after `batch`.
//
// Expiry. A waiter dissolves the queue, by changing the epoch or clearing the tail, as soon as its
// predecessor is preempted. It also looks at the word at growing intervals, and dissolves the queue
// if the owner is preempted or the lock stays free for `grace`. The others are dismissed along the
// links or see the epoch change, and arrive anew. So a stopped waiter costs the queue its order.
#pragma once

#include "common.hpp"

namespace pvlab::designs {
namespace linked {

struct Settings : CommonSettings {
  u64 steal_window_ns = 4'000;
  u64 batch_ns = 400'000;
  u64 first_look_ns = 100'000;
  u64 longest_look_ns = 800'000;
  u64 patience_ns = 5'000'000;
  u64 park_after_ns = 10'000;

  static constexpr auto parameters() {
    using Setting = Parameter<Settings>;
    return join(std::array{Setting::time("steal-window", &Settings::steal_window_ns, 0, second_ns,
                                         "for which a head lets arrivals steal"),
                           Setting::time("batch", &Settings::batch_ns, 0, second_ns,
                                         "for which waiters of other nodes stay parked"),
                           Setting::time("park-after", &Settings::park_after_ns, 0, second_ns,
                                         "least wait of a head that begins to park others"),
                           Setting::time("first-look", &Settings::first_look_ns, 1, second_ns,
                                         "before a waiter's first look at the word"),
                           Setting::time("longest-look", &Settings::longest_look_ns, 1, second_ns,
                                         "most time between its later looks"),
                           Setting::time("patience", &Settings::patience_ns, 1, second_ns,
                                         "after which a waiter takes its call for lost")},
                CommonSettings::parameters<Settings>());
  }
};

inline constexpr u32 tail_shift = 16;
inline constexpr u32 tail_mask = 0x07ff'0000;
inline constexpr u32 epoch_shift = 27;
inline constexpr u32 epoch_mask = 0x7800'0000;
inline constexpr u32 claimed = 1U << 31U;

constexpr u32 tail_of(u32 word) { return (word & tail_mask) >> tail_shift; }

// What a head passes to the next.
struct Baton {
  u32 first_parked;  // 0 for none
  u32 last_parked;
  u32 preferred_node;
  u64 parked_until;
};

struct Node {
  u32 next;  // an epoch and a CPU's id
  u32 call;  // an epoch and one of the two below
  Baton baton;

  static constexpr u32 lead = 1;
  static constexpr u32 dismiss = 2;
};

template <Platform P>
class Waiter {
 public:
  Waiter(u32& word, u32 found) : word_(word), found_(found) {}

  void take_lock() {
    if (P::in_interrupt()) {
      return poll_unqueued();
    }
    if (steal()) {
      return;
    }
    if (tail_of(found_) == 0) {
      Sleep::note_only_waiter();
    } else if (Sleep::sleep_if_surplus(&word_, found_)) {
      found_ = P::load(word_, Order::relaxed);
    }
    while (!steal() && !queue_up()) {
    }
  }

  // Waits out a claim, or a stopped head would shut out a caller who only ever tries.
  bool try_take_lock() {
    return steal() || (is_free(found_) && Wait::outlasts_grace(word_, found_) &&
                       change_word((found_ & ~claimed) | self()));
  }

 private:
  using Wait = Waits<P, Settings>;
  using Sleep = Surplus<P, Settings>;
  static_assert(P::max_cpus <= tail_mask >> tail_shift, "the tail has 11 bits for a CPU");
  static constexpr u64 look_growth = 4;

  static u32 self() { return id_of(P::cpu()); }
  static Node& node_of(u32 id) { return P::template per_cpu<Node>(cpu_with(id)); }
  static u32 numa_node_of(u32 id) { return number(P::node_of(cpu_with(id))); }
  static bool is_preempted(u32 id) { return P::is_preempted(cpu_with(id)); }

  bool change_word(u32 desired) {
    return P::compare_exchange(word_, found_, desired, Order::acq_rel);
  }
  [[nodiscard]] bool is_queue_alive() const {
    return tail_of(found_) != 0 && (found_ & epoch_mask) == epoch_;
  }

  [[nodiscard]] u32 id_in(u32 link) const {
    return (link & epoch_mask) == epoch_ ? link & ~epoch_mask : 0;
  }
  [[nodiscard]] u32 next_of(u32 id) const {
    return id_in(P::load(node_of(id).next, Order::acquire));
  }
  void link(u32 id, u32 next) { P::store(node_of(id).next, epoch_ | next, Order::release); }
  void dismiss(u32 id) {
    if (id != 0) {
      P::store(node_of(id).call, epoch_ | Node::dismiss, Order::release);
    }
  }

  bool steal() {
    while (is_free(found_) && (found_ & claimed) == 0) {
      if (change_word(found_ | self())) {
        P::count(Event::steady_steal);
        return true;
      }
    }
    return false;
  }

  void poll_unqueued() {
    while (!is_free(found_) || !change_word(found_ | self())) {
      if (!is_free(found_)) {
        Wait::watch_owner(word_, found_, Ticks::never());
      }
    }
  }

  // True with the lock, and false if this CPU must arrive anew.
  bool queue_up() {
    baton_ = {};
    may_park_ = false;
    const Ticks arrival = P::now();
    u32 predecessor = 0;
    do {
      predecessor = tail_of(found_);
      // A tail that is this CPU was abandoned.
      if (predecessor == self()) {
        predecessor = 0;
      }
      epoch_ = predecessor != 0 ? found_ & epoch_mask : fresh_epoch(arrival);
    } while (!change_word((found_ & (owner_mask | claimed)) | epoch_ | self() << tail_shift));

    bool has_lock = false;
    if (predecessor == 0) {
      has_lock = lead();
    } else {
      link(predecessor, self());
      has_lock = follow(predecessor, arrival);
    }
    if (!has_lock) {
      dismiss(next_of(self()));
      dismiss(baton_.first_parked);
      found_ = P::load(word_, Order::relaxed);
    }
    // Cleared now, so that the next arrival's atomic need not wait for these stores.
    P::store(node_of(self()).next, 0, Order::relaxed);
    P::store(node_of(self()).call, 0, Order::relaxed);
    return has_lock;
  }

  static u32 fresh_epoch(Ticks now) {
    constexpr u32 coarse_bits = 4;  // a clock's lowest bits may never change
    return static_cast<u32>(now.count >> coarse_bits) << epoch_shift & epoch_mask;
  }

  bool follow(u32 predecessor, Ticks arrival) {
    const Settings& settings = Wait::settings();
    for (u64 gap_ns = settings.first_look_ns;;
         gap_ns = std::min(gap_ns * look_growth, settings.longest_look_ns)) {
      u32 call = 0;
      const Spun spun = P::spin_until(
          SpinLimit{.deadline = Wait::in(gap_ns)},
          [&](u32 value, u8 preempted) { return (call = id_in(value)) != 0 || preempted != 0; },
          watch(node_of(self()).call, Order::acquire),
          watch(P::preempted_flag(cpu_with(predecessor)), Order::relaxed));
      if (call == Node::lead) {
        receive_baton();
        may_park_ = baton_.first_parked != 0 ||
                    P::now() >= arrival + P::ticks_from_ns(settings.park_after_ns);
        return lead();
      }
      if (call == Node::dismiss) {
        return false;
      }
      found_ = P::load(word_, Order::relaxed);
      if (!is_queue_alive()) {
        return false;
      }
      if (is_free(found_) && Wait::outlasts_grace(word_, found_) && change_word(self())) {
        P::count(Event::steady_head_expired);
        dismiss(next_of(self()));
        return true;
      }
      // Patience is for an old queue whose epoch has come round again.
      if (spun.met || (!is_free(found_) && is_preempted(found_ & owner_mask)) ||
          P::now() >= arrival + P::ticks_from_ns(settings.patience_ns)) {
        return begin_new_queue() && lead();
      }
    }
  }

  // Dissolves the queue, and begins another with this CPU as its head.
  bool begin_new_queue() {
    dismiss(next_of(self()));
    const u32 epoch = (epoch_ + (1U << epoch_shift)) & epoch_mask;
    while (is_queue_alive()) {
      if (change_word((found_ & owner_mask) | epoch | self() << tail_shift)) {
        P::count(Event::steady_head_replaced);
        epoch_ = epoch;
        return true;
      }
    }
    return false;
  }

  bool lead() {
    P::mark_head();
    const Settings& settings = Wait::settings();
    const Ticks start = P::now();
    const Ticks claim_at = start + P::ticks_from_ns(settings.steal_window_ns);
    const bool is_batch_over = baton_.first_parked != 0 && start.count >= baton_.parked_until;
    may_park_ = may_park_ && !is_batch_over;
    next_ = next_of(self());
    steps_left_ = P::cpu_count();
    found_ = epoch_ | (next_ != 0 ? next_ : self()) << tail_shift;  // a guess
    for (u32 tries = 0;;) {
      const bool has_sorted = sort_one();
      found_ = has_sorted ? P::load(word_, Order::relaxed) : found_;
      if (!is_queue_alive()) {
        return false;
      }
      if (has_sorted && !is_free(found_)) {
        continue;
      }
      found_ &= ~owner_mask;
      while (is_free(found_) && is_queue_alive()) {
        if (take_and_call(is_batch_over)) {
          return true;
        }
      }
      if (!is_queue_alive()) {
        return false;
      }
      const Ticks now = P::now();
      if (now >= claim_at && (found_ & claimed) == 0) {
        found_ = change_word(found_ | claimed) ? found_ | claimed : found_;
      } else if (!Wait::pause_between_tries(tries, now)) {
        Wait::watch_owner(word_, found_, (found_ & claimed) != 0 ? Ticks::never() : claim_at);
      }
    }
  }

  // Takes the successor out of the queue if it is preempted or remote. The last waiter stays,
  // because an arrival may be about to link behind it.
  bool sort_one() {
    if (next_ == 0) {
      next_ = next_of(self());
    }
    if (next_ == 0 || steps_left_ == 0) {
      return false;
    }
    const u32 preferred = baton_.first_parked != 0 ? baton_.preferred_node : numa_node_of(self());
    const bool is_away = is_preempted(next_);
    if (!is_away && (!may_park_ || numa_node_of(next_) == preferred)) {
      return false;
    }
    const u32 third = next_of(next_);
    if (third == 0) {
      steps_left_ = 0;
      return false;
    }
    if (is_away) {
      P::count(Event::steady_skip);
      link(next_, 0);
      dismiss(next_);
    } else if (baton_.first_parked == 0) {
      baton_ = {next_, next_, preferred, Wait::in(Wait::settings().batch_ns).count};
    } else {
      link(baton_.last_parked, next_);
      baton_.last_parked = next_;
    }
    next_ = third;
    --steps_left_;
    return true;
  }

  bool take_and_call(bool is_batch_over) {
    const u32 tail = tail_of(found_);
    if (tail == self() || (tail == next_ && is_preempted(tail))) {
      const u32 parked = baton_.first_parked;
      if (parked != 0) {
        link(baton_.last_parked, 0);
      }
      if (!change_word(self() | (parked != 0 ? epoch_ | baton_.last_parked << tail_shift : 0))) {
        return false;
      }
      dismiss(tail != self() ? tail : 0);
      call(parked, {});
      return true;
    }
    if (!change_word((found_ & ~claimed) | self())) {
      return false;
    }
    if (next_ == 0 && !await_link()) {
      dismiss(baton_.first_parked);
    } else if (is_batch_over) {
      link(baton_.last_parked, next_);
      call(baton_.first_parked, {});
    } else {
      call(next_, baton_);
    }
    return true;
  }

  // For an owner whose successor has swapped the tail. Dissolves the queue if that one has stopped.
  bool await_link() {
    P::spin_until(
        SpinLimit{.deadline = Wait::in(Wait::settings().grace_ns)},
        [&](u32 value) { return (next_ = id_in(value)) != 0; },
        watch(node_of(self()).next, Order::acquire));
    if (next_ == 0) {
      P::fetch_and(word_, owner_mask, Order::relaxed);
    }
    return next_ != 0;
  }

  void call(u32 id, const Baton& baton) {
    if (id == 0) {
      return;
    }
    Node& node = node_of(id);
    P::store(node.baton.first_parked, baton.first_parked, Order::relaxed);
    if (baton.first_parked != 0) {
      P::store(node.baton.last_parked, baton.last_parked, Order::relaxed);
      P::store(node.baton.preferred_node, baton.preferred_node, Order::relaxed);
      P::store(node.baton.parked_until, baton.parked_until, Order::relaxed);
    }
    P::store(node.call, epoch_ | Node::lead, Order::release);
  }

  void receive_baton() {
    const Baton& given = node_of(self()).baton;
    baton_ = {
        P::load(given.first_parked, Order::relaxed), P::load(given.last_parked, Order::relaxed),
        P::load(given.preferred_node, Order::relaxed), P::load(given.parked_until, Order::relaxed)};
    // A stale caller may have mixed its stores with the real one's.
    if (baton_.last_parked == 0) {
      baton_.first_parked = 0;
    }
  }

  u32& word_;
  u32 found_;      // the word as last seen
  u32 epoch_ = 0;  // of the queue that this CPU is in, as the word's bits
  u32 next_ = 0;
  u32 steps_left_ = 0;  // stale links may form a circle
  bool may_park_ = false;
  Baton baton_{};
};

}  // namespace linked

template <Platform P>
class Linked : public OwnedWord<P, linked::Waiter<P>> {
 public:
  static constexpr LockInfo info{"linked", "test-and-set in front of a disposable linked queue",
                                 QueueHead::always};
  using Settings = linked::Settings;

  bool try_lock() { return this->waiter(0).try_take_lock(); }
};

}  // namespace pvlab::designs
