// What a CPU remembers of its waits for `steady` locks. All of it is only a hint, so an interrupt
// handler may change it at any moment.
#pragma once

#include "steady_settings.hpp"

namespace pvlab::steady {

template <Platform P>
class History {
 public:
  // The waits that came before the present one.
  struct Waits {
    u64 for_this_lock;  // since the last one for another
    u64 since_shortage;
  };

  // For a CPU that is about to queue.
  static Waits note_wait(const void* lock) {
    Record& own = record();
    const u64 address = P::address_of(lock);
    const Waits before{.for_this_lock = P::read(own.lock) == address ? P::read(own.streak) : 0,
                       .since_shortage = P::read(own.since_shortage)};
    P::write(own.lock, address);
    P::write(own.streak, before.for_this_lock + 1);
    P::write(own.since_shortage, before.since_shortage + 1);
    return before;
  }

  // This CPU found a lock with no running waiter, so it is needed for now.
  static void note_shortage() { P::write(record().since_shortage, 0); }
  // Only a new shortage will keep it awake, even if it is then at home.
  static void note_surplus() { P::write(record().since_shortage, u64{most_waits}); }

  // A CPU that moves between locks expects nothing: the queue will have gone when it returns.
  static void expect_queue(const void* lock, bool is_long) {
    Record& own = record();
    P::write(own.queue_expected_at, is_long && P::read(own.streak) > 1 ? key_of(lock) : 0);
  }
  static bool expects_queue(const void* lock) {
    return P::read(record().queue_expected_at) == key_of(lock);
  }

  // This CPU found a head stopped, on a host that gives no hints. One may be in an interrupt, but
  // two in a short time mean that the queue is full of stopped waiters.
  static void note_expiry() {
    Record& own = record();
    const Ticks now = P::now();
    const Ticks span = P::ticks_from_ns(settings<P>().wary_ns);
    if (now.count < P::read(own.expiry_remembered_until)) {
      P::write(own.wary_until, (now + span).count);
    }
    P::write(own.expiry_remembered_until, (now + span + span).count);
  }
  static Ticks wary_until() { return Ticks{P::read(record().wary_until)}; }
  static bool is_wary() { return wary_until() != Ticks{} && P::now() < wary_until(); }

 private:
  struct Record {
    u64 queue_expected_at;
    u64 lock;
    u64 streak;
    u64 since_shortage;
    u64 expiry_remembered_until;
    u64 wary_until;
  };

  static Record& record() { return P::template per_cpu<Record>(P::cpu()); }
  // Never 0, which a model may give as an address.
  static u64 key_of(const void* lock) { return P::address_of(lock) + 1; }
};

}  // namespace pvlab::steady
