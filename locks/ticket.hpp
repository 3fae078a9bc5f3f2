// Ticket lock: first come, first served, with all waiters polling one word.
//
//   bits 16-31  the next ticket to hand out
//   bits  0-15  the ticket being served
#pragma once

#include "lock.hpp"
#include "lock_word.hpp"

namespace pvlab {

template <Platform P>
class Ticket {
 public:
  static constexpr LockInfo info{"ticket", "first come, first served; all waiters poll one word",
                                 QueueHead::always};
  static constexpr std::array counters{EventGroup::ticket};

  void lock() { lock_word(word_); }
  void unlock() { unlock_word(word_); }

  bool try_lock() {
    u32 found = P::load(word_.whole, Order::relaxed);
    return found >> 16U == (found & 0xffffU) &&
           P::compare_exchange(word_.whole, found, found + one_ticket, Order::acquire);
  }

  // For a lock that keeps the word itself.
  static void lock_word(LockWord& word) {
    // Acquire, here and on the waits below, pairs with the release in unlock().
    const u32 found = P::fetch_add(word.whole, one_ticket, Order::acquire);
    const auto ticket = static_cast<u16>(found >> 16U);
    if (ticket != static_cast<u16>(found)) [[unlikely]] {
      wait_for(word, ticket);
    }
  }

  static void unlock_word(LockWord& word) {
    // A 16-bit store: adding to the whole word would carry into the next ticket at wrap-around.
    const auto served = static_cast<u16>(P::load(word.halves[0], Order::relaxed) + 1);
    P::store(word.halves[0], served, Order::release);
  }

 private:
  static constexpr u32 one_ticket = 1U << 16U;

  // One wait, split only so that the waiter who is next in line can say so.
  static void wait_for(LockWord& word, u16 ticket) {
    P::count(Event::ticket_wait);
    const auto is_next = [=](u16 served) { return static_cast<u16>(ticket - served) <= 1; };
    if (await<P>(word.halves[0], Order::acquire, is_next) != ticket) {
      P::mark_head();
      await<P>(word.halves[0], Order::acquire, [=](u16 served) { return served == ticket; });
    }
  }

  LockWord word_;
};

}  // namespace pvlab
