// Test-and-set without a queue: one seat for each NUMA node, whose occupant polls the word.
//
//   bit     31  claimed: only the favoured node's occupant may take the lock
//   bits 16-30  the favoured node + 1, or 0
//   bits  0-15  owner
//
// The lock is taken only by a compare-and-swap that finds no owner. All else is advice.
//
// Seats. They are in a hashed table, each on a line that only its node uses. Waiters without the
// seat try for it at random times, the rarer the more they are. A seat is taken from an occupant
// that is preempted or has had it for `lease`.
//
// Favour. An occupant makes its node the favoured one if none is, and keeps it so when it takes the
// lock, if others of its node are waiting. Occupants of other nodes look at the word ever more
// rarely, and take a free lock only after `grace`. One that has waited for `batch` claims.
//
// Ageing. A seat shows when its occupant began to wait. A waiter older than `age` takes the seat
// from a younger one. That is oldest first only roughly, so the bound on a wait is statistical.
#pragma once

#include "common.hpp"

namespace pvlab::designs {
namespace cohort {

struct Settings : CommonSettings {
  u64 seat_gap_ns = 200;
  u64 remote_gap_ns = 500;
  u64 remote_slowing = 2;
  u64 longest_gap_ns = 20'000;
  u64 batch_ns = 200'000;
  u64 lease_ns = 400'000;
  u64 age_ns = 400'000;

  static constexpr auto parameters() {
    using Setting = Parameter<Settings>;
    return join(
        std::array{
            Setting::time("seat-gap", &Settings::seat_gap_ns, 1, second_ns,
                          "between tries for a seat, for each waiter"),
            Setting::time("remote-gap", &Settings::remote_gap_ns, 1, second_ns,
                          "least time between looks from a node that is not favoured"),
            Setting::count("remote-slowing", &Settings::remote_slowing, 1, 1000,
                           "that time grows by the time seated, divided by this"),
            Setting::time("longest-gap", &Settings::longest_gap_ns, 1, second_ns, "up to this"),
            Setting::time("batch", &Settings::batch_ns, 0, second_ns,
                          "after which an occupant claims"),
            Setting::time("lease", &Settings::lease_ns, 1, second_ns,
                          "after which an occupant may lose its seat"),
            Setting::time("age", &Settings::age_ns, 0, second_ns,
                          "from which a waiter unseats younger ones")},
        CommonSettings::parameters<Settings>());
  }
};

inline constexpr u32 favour_shift = 16;
inline constexpr u32 favour_mask = 0x7fff'0000;
inline constexpr u32 claimed = 1U << 31U;

// One CPU's dealings with its node's seat for one lock.
template <Platform P>
class Seat {
 public:
  explicit Seat(const void* lock)
      : line_(P::template per_vm<Table>()
                  .lines[(row_of<P>(lock, rows) * nodes_per_row + number(P::node_of(P::cpu()))) %
                         seats]),
        arrival_(P::now()),
        badge_(arrival_.count << id_bits | id_of(P::cpu())) {}

  bool try_take() {
    seen_ = 0;
    return swap_occupant() || (is_occupant_away() && swap_occupant());
  }

  void wait_and_take() {
    u32 crowd = P::fetch_add(line_.crowd, 1, Order::relaxed) + 1;
    u64 leaseholder = 0;
    Ticks lease_end = Ticks::never();
    for (Ticks now = P::now();;) {
      if (seen_ != leaseholder) {
        leaseholder = seen_;
        lease_end = now + P::ticks_from_ns(Wait::settings().lease_ns);
      }
      const u64 gap = P::ticks_from_ns(Wait::settings().seat_gap_ns * crowd).count;
      const Ticks next_try = now + Ticks{gap / 2 + P::random() % (gap + 1)};
      P::store(line_.company_until, next_try.count + gap, Order::relaxed);
      Wait::pause_until(next_try);
      now = P::now();
      if (try_take() || (((seen_ == leaseholder && now >= lease_end) || outranks_occupant(now)) &&
                         swap_occupant())) {
        break;
      }
      crowd = P::load(line_.crowd, Order::relaxed);
    }
    P::fetch_add(line_.crowd, ~u32{0}, Order::relaxed);
  }

  [[nodiscard]] bool is_held() const { return P::load(line_.occupant, Order::relaxed) == badge_; }
  // This may unseat a successor, who then tries again.
  void vacate() { P::store(line_.occupant, 0, Order::relaxed); }

  // The count includes frozen waiters, so it is believed only while somebody keeps trying.
  [[nodiscard]] bool has_company() const {
    return P::load(line_.crowd, Order::relaxed) != 0 &&
           P::now().count < P::load(line_.company_until, Order::relaxed);
  }

 private:
  using Wait = Waits<P, Settings>;
  static constexpr u32 rows = 128;
  static constexpr u32 nodes_per_row = 4;  // further nodes spill into the next row
  static constexpr u32 seats = rows * nodes_per_row;
  static constexpr u32 id_bits = 16;

  struct alignas(isolation_bytes) Line {
    u64 occupant;  // a badge, or 0
    u64 company_until;
    u32 crowd;
  };
  struct Table {
    std::array<Line, seats> lines;
  };

  bool swap_occupant() {
    return P::compare_exchange(line_.occupant, seen_, badge_, Order::relaxed);
  }
  [[nodiscard]] bool is_occupant_away() const {
    const CpuId occupant = cpu_with(static_cast<u16>(seen_));
    return occupant == P::cpu() || P::is_preempted(occupant);
  }
  [[nodiscard]] bool outranks_occupant(Ticks now) const {
    return now >= arrival_ + P::ticks_from_ns(Wait::settings().age_ns) &&
           static_cast<i64>(seen_ - badge_) > 0;
  }

  Line& line_;
  Ticks arrival_;
  u64 badge_;  // the arrival time, which may wrap, above the CPU's id
  u64 seen_ = 0;
};

template <Platform P>
class Waiter {
 public:
  Waiter(u32& word, u32 found) : word_(word), found_(found) {}

  void take_lock() {
    if (steal()) {
      return;
    }
    if ((found_ & favour_mask) == 0) {
      Sleep::note_only_waiter();
    } else if (Sleep::sleep_if_surplus(&word_, found_)) {
      found_ = P::load(word_, Order::relaxed);
    }
    Seat<P> seat(&word_);
    do {
      if (!seat.try_take()) {
        seat.wait_and_take();
        found_ = own_favour();
      }
    } while (!poll(seat));
    seat.vacate();
  }

  // Waits out a favour, or a stopped occupant would shut out a caller who only ever tries.
  bool try_take_lock() { return steal() || (is_free(found_) && take_if_abandoned(0)); }

 private:
  using Wait = Waits<P, Settings>;
  using Sleep = Surplus<P, Settings>;

  static u32 own_favour() { return (number(P::node_of(P::cpu())) + 1) << favour_shift; }
  [[nodiscard]] bool is_other_node_favoured() const {
    return (found_ & favour_mask) != 0 && (found_ & favour_mask) != own_favour();
  }

  bool take(u32 favour) {
    return P::compare_exchange(word_, found_, id_of(P::cpu()) | favour, Order::acquire);
  }
  bool take_if_abandoned(u32 favour) { return Wait::outlasts_grace(word_, found_) && take(favour); }

  bool steal() {
    while (found_ == 0 || found_ == own_favour()) {
      if (take(found_)) {
        P::count(Event::steady_steal);
        return true;
      }
    }
    return false;
  }

  void mark(u32 marks) {
    const u32 marked = (found_ & owner_mask) | marks;
    if (P::compare_exchange(word_, found_, marked, Order::relaxed)) {
      found_ = marked;
    }
  }

  // True with the lock, and false if the seat is lost.
  bool poll(const Seat<P>& seat) {
    P::mark_head();
    const Settings& settings = Wait::settings();
    const Ticks seated_at = P::now();
    const Ticks claim_at = seated_at + P::ticks_from_ns(settings.batch_ns);
    u32 favour = seat.has_company() ? own_favour() : 0;
    for (u32 tries = 0;;) {
      if (!is_other_node_favoured()) {
        found_ &= ~owner_mask;
        if (take(favour)) {
          return true;
        }
      }
      const Ticks now = P::now();
      if (is_free(found_) && !is_other_node_favoured()) {
        continue;
      }
      if ((found_ & claimed) == 0 && now >= claim_at) {
        P::count(Event::steady_claim);
        mark(own_favour() | claimed);
        continue;
      }
      if ((found_ & favour_mask) == 0) {
        mark(own_favour());
      }
      if (is_other_node_favoured()) {
        const Ticks slowing{(now - seated_at).count / settings.remote_slowing};
        const Ticks gap = std::min(slowing + P::ticks_from_ns(settings.remote_gap_ns),
                                   P::ticks_from_ns(settings.longest_gap_ns));
        if (wait_remotely(now + gap, favour)) {
          return true;
        }
      } else if (Wait::pause_between_tries(tries, now)) {
        continue;
      } else if (!is_free(found_)) {
        Wait::watch_owner(word_, found_, (found_ & claimed) != 0 ? Ticks::never() : claim_at);
        if (is_free(found_)) {
          continue;
        }
      }
      if (!seat.is_held()) {
        return false;
      }
      favour = seat.has_company() ? own_favour() : 0;
    }
  }

  // True if it took a lock that the favoured node had left.
  bool wait_remotely(Ticks next_look, u32 favour) {
    Wait::pause_until(next_look);
    // The atomic fetches the line for writing, in case the favour is there to be had.
    found_ = 0;
    if (take(favour)) {
      return true;
    }
    if (is_free(found_) && is_other_node_favoured() && take_if_abandoned(favour)) {
      P::count(Event::steady_head_expired);
      return true;
    }
    if (!is_free(found_) && P::is_preempted(owner_of(found_))) {
      Wait::watch_owner(word_, found_, Wait::in(Wait::settings().grace_ns));
    }
    return false;
  }

  u32& word_;
  u32 found_;  // the word as last seen, or as expected
};

}  // namespace cohort

template <Platform P>
class Cohort : public OwnedWord<P, cohort::Waiter<P>> {
 public:
  static constexpr LockInfo info{"cohort", "test-and-set with one expiring seat for each node",
                                 QueueHead::always};
  using Settings = cohort::Settings;

  bool try_lock() { return this->waiter(0).try_take_lock(); }
};

}  // namespace pvlab::designs
