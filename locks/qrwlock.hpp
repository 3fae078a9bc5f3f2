// Linux's queued reader-writer lock. Readers and writers who cannot enter at once line up on an
// inner spinlock, so neither kind starves the other. Only the inner lock's holder polls the word,
// and it drops the inner lock before its critical section.
//
//   bits 9-31  readers, those who are about to back out or to enter included
//   bit     8  a writer is waiting
//   bits  0-7  0xff while a writer holds the lock
#pragma once

#include "queued_lock.hpp"
#include "ticket.hpp"

namespace pvlab {

struct QrwlockSettings : queued::PlainSettings {
  enum Inner : u64 { queued_inner, ticket_inner };

  u64 inner = queued_inner;

  static constexpr auto parameters() {
    return join(std::array{Parameter<QrwlockSettings>::choice(
                    "inner", &QrwlockSettings::inner, "queued|ticket",
                    "the spinlock that orders the waiters")},
                PlainSettings::parameters<QrwlockSettings>());
  }
};

template <Platform P>
class alignas(8) Qrwlock {
 public:
  static constexpr LockInfo info{"qrwlock", "Linux's fair reader-writer lock", QueueHead::always};
  static constexpr std::array counters{EventGroup::rwlock, EventGroup::pending, EventGroup::queue,
                                       EventGroup::tail_loop, EventGroup::ticket};
  using Settings = QrwlockSettings;

  // Every acquire below pairs with the releases in unlock() and unlock_shared().
  void lock() {
    if (!take_from(0)) [[unlikely]] {
      lock_slow();
    }
  }

  bool try_lock() { return P::load(word_.whole, Order::relaxed) == 0 && take_from(0); }
  void unlock() { P::store(word_.bytes[0], 0, Order::release); }

  void lock_shared() {
    if (!add_reader()) [[unlikely]] {
      lock_shared_slow();
    }
  }

  bool try_lock_shared() {
    if ((P::load(word_.whole, Order::relaxed) & any_writer) != 0) {
      return false;
    }
    if (add_reader()) {
      return true;
    }
    remove_reader(Order::relaxed);
    return false;
  }

  void unlock_shared() { remove_reader(Order::release); }

 private:
  static constexpr u32 writer = 0xff;
  static constexpr u32 writer_waiting = 0x100;
  static constexpr u32 any_writer = writer | writer_waiting;
  static constexpr u32 one_reader = 0x200;

  // The head of this lock's queue is the inner lock's holder, not its first waiter.
  struct Headless : P {
    static void mark_head() {}
  };
  using QueuedInner =
      queued::QueuedLock<Headless, queued::PlainPolicy<Headless, queued::PlainNode, Settings>>;
  using TicketInner = Ticket<Headless>;

  bool take_from(u32 expected) {
    return P::compare_exchange(word_.whole, expected, writer, Order::acquire);
  }

  // True if no writer holds the lock or waits for it. The reader is counted either way.
  bool add_reader() {
    return (P::fetch_add(word_.whole, one_reader, Order::acquire) & any_writer) == 0;
  }

  void remove_reader(Order order) { P::fetch_add(word_.whole, 0U - one_reader, order); }

  [[gnu::noinline]] void lock_slow() {
    P::count(Event::rwlock_write_slowpath);
    lock_inner();
    if (!try_lock()) {
      P::fetch_or(word_.whole, writer_waiting, Order::relaxed);
      P::count(Event::rwlock_write_waiting);
      P::mark_head();
      do {
        await<P>(word_.whole, Order::relaxed, [](u32 value) { return value == writer_waiting; });
      } while (!take_from(writer_waiting));
    }
    unlock_inner();
  }

  [[gnu::noinline]] void lock_shared_slow() {
    // The interrupted task may be a reader for whom the queue's head waits: queueing would
    // deadlock.
    if (P::in_interrupt()) {
      P::count(Event::rwlock_read_in_interrupt);
      return wait_for_writer();
    }
    P::count(Event::rwlock_read_slowpath);
    remove_reader(Order::relaxed);
    lock_inner();
    P::fetch_add(word_.whole, one_reader, Order::relaxed);
    P::mark_head();
    wait_for_writer();
    unlock_inner();
  }

  void wait_for_writer() {
    await<P>(word_.whole, Order::acquire, [](u32 value) { return (value & writer) == 0; });
  }

  static bool uses_ticket() {
    return P::template per_vm<Settings>().inner == Settings::ticket_inner;
  }
  void lock_inner() {
    uses_ticket() ? TicketInner::lock_word(inner_) : QueuedInner::lock_word(inner_);
  }
  void unlock_inner() {
    uses_ticket() ? TicketInner::unlock_word(inner_) : QueuedInner::unlock_word(inner_);
  }

  LockWord word_;
  LockWord inner_;
};

}  // namespace pvlab
