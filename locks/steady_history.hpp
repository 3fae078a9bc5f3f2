// What a CPU remembers of its waits for `steady` locks. All of it is only a hint, so an interrupt
// handler may change it at any moment.
#pragma once

#include "steady_settings.hpp"

namespace pvlab::steady {

// Counts of a CPU's earlier waits, from which it decides whether to back off.
struct Waits {
  u64 for_this_lock;  // since its last wait for another lock
  u64 since_needed;   // since it was "needed": it arrived and found no other running head
};

template <Platform P>
class History {
 public:
  // For a CPU that is about to queue. Returns the counts without this wait.
  static Waits record_wait(const void* lock) {
    Record& own = record();
    const u64 address = P::address_of(lock);
    const Waits before{.for_this_lock = P::read(own.lock) == address ? P::read(own.streak) : 0,
                       .since_needed = P::read(own.since_needed)};
    P::write(own.lock, address);
    P::write(own.streak, before.for_this_lock + 1);
    P::write(own.since_needed, before.since_needed + 1);
    return before;
  }
  static void record_needed() { P::write(record().since_needed, 0); }
  // After a sleep, a CPU stays awake only if it is needed again, even on the preferred node.
  static void record_sleep() { P::write(record().since_needed, u64{most_waits}); }

  // A CPU that keeps queueing for one lock, behind other waiters, skips the fast path next time.
  // One that moves between locks does not: the queue will have gone when it returns.
  static void predict_queue(const void* lock, bool is_likely) {
    Record& own = record();
    P::write(own.queue_expected_at, is_likely && P::read(own.streak) > 1 ? key_of(lock) : 0);
  }
  static bool expects_queue(const void* lock) {
    return P::read(record().queue_expected_at) == key_of(lock);
  }

  // A head that times out may just be in an interrupt. But two in a short time mean that the queue
  // is full of frozen waiters, so this CPU falls back to test-and-set for a while.
  static void record_head_timeout() {
    Record& own = record();
    const Ticks now = P::now();
    const Ticks span = P::ticks_from_ns(settings<P>().wary_ns);
    if (now.count < P::read(own.timeout_remembered_until)) {
      P::write(own.fallback_end, (now + span).count);
    }
    P::write(own.timeout_remembered_until, (now + span + span).count);
  }
  static Ticks fallback_end() { return Ticks{P::read(record().fallback_end)}; }
  static bool is_in_fallback() { return fallback_end() != Ticks{} && P::now() < fallback_end(); }

 private:
  struct Record {
    u64 queue_expected_at;
    u64 lock;
    u64 streak;
    u64 since_needed;
    u64 timeout_remembered_until;
    u64 fallback_end;
  };

  static Record& record() { return P::template per_cpu<Record>(P::cpu()); }
  // Never 0, which a model may give as an address.
  static u64 key_of(const void* lock) { return P::address_of(lock) + 1; }
};

}  // namespace pvlab::steady
