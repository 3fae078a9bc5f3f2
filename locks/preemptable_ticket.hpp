// Preemptable ticket lock (Ouyang and Lange, VEE 2013). A waiter who sees no release for a time in
// proportion to its distance from the front goes out of turn, so a preempted waiter delays the
// others but does not stop them. First come, first served while nobody times out.
//
//   tickets, bits 16-31  the next ticket to hand out
//   tickets, bits  0-15  releases so far; the tickets only order the attempts
//   locked               gives the exclusion
#pragma once

#include "lock_word.hpp"
#include "tas.hpp"

namespace pvlab {

template <Platform P>
class alignas(8) PreemptableTicket {
 public:
  static constexpr LockInfo info{"preemptable-ticket",
                                 "ticket lock whose waiters go out of turn after a time-out",
                                 QueueHead::always};
  static constexpr std::array counters{EventGroup::ticket, EventGroup::out_of_turn};

  struct Settings {
    u64 timeout_spins = 16;  // docs/locks.md has the sweep that chose it

    static constexpr auto parameters() {
      return std::array{
          Parameter<Settings>::count("timeout-spins", &Settings::timeout_spins, 0, 1U << 30U,
                                     "spins without a release, for each place from the front")};
    }
  };

  void lock() {
    const u32 found = take_ticket();
    const auto ticket = static_cast<u16>(found >> 16U);
    if (ticket != static_cast<u16>(found)) [[unlikely]] {
      wait_for_turn(ticket, static_cast<u16>(found));
    }
    if (!take_flag()) [[unlikely]] {
      test_and_set<P>(locked_);
    }
  }

  // The flag comes first, because a ticket cannot be given back.
  bool try_lock() {
    const u32 found = P::load(tickets_.whole, Order::relaxed);
    if (found >> 16U != (found & 0xffffU) || !take_flag()) {
      return false;
    }
    take_ticket();
    return true;
  }

  void unlock() {
    // Counted under the flag, so that no two releases race.
    const auto releases = static_cast<u16>(P::load(tickets_.halves[0], Order::relaxed) + 1);
    P::store(tickets_.halves[0], releases, Order::relaxed);
    P::store(locked_, 0, Order::release);
  }

 private:
  u32 take_ticket() { return P::fetch_add(tickets_.whole, 1U << 16U, Order::relaxed); }

  // Acquire pairs with the release in unlock().
  bool take_flag() { return P::exchange(locked_, 1, Order::acquire) == 0; }

  [[gnu::noinline]] void wait_for_turn(u16 ticket, u16 releases) {
    P::count(Event::ticket_wait);
    const u64 unit = P::template per_vm<Settings>().timeout_spins;
    for (auto distance = static_cast<u16>(ticket - releases); distance != 0;) {
      if (distance == 1) {
        P::mark_head();
      }
      const u16 before = releases;
      const auto has_moved = [&](u16 value) { return (releases = value) != before; };
      if (!P::spin_until(SpinLimit{unit * distance}, has_moved,
                         watch(tickets_.halves[0], Order::relaxed))
               .met) {
        return P::count(Event::ticket_out_of_turn);
      }
      // Not a signed comparison: half of all tickets may go by during one preemption.
      const auto advance = static_cast<u16>(releases - before);
      if (advance > distance) {
        return P::count(Event::ticket_overtaken);
      }
      distance = static_cast<u16>(distance - advance);
    }
  }

  LockWord tickets_;
  u32 locked_ = 0;
};

}  // namespace pvlab
