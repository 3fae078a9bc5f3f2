// What the rival designs share, so that a comparison of them is one of structure: the owner's half
// of the word, ways to wait, and the treatment of a crowded host.
#pragma once

#include <algorithm>
#include <array>

#include "locks/lock.hpp"
#include "locks/lock_word.hpp"
#include "locks/steady_settings.hpp"

namespace pvlab::designs {

// Bits 0-15 of every design's word: the owner as CPU + 1, or 0.
inline constexpr u32 owner_mask = 0xffff;

constexpr u32 id_of(CpuId cpu) { return number(cpu) + 1; }
constexpr CpuId cpu_with(u32 id) { return CpuId{id - 1}; }
constexpr CpuId owner_of(u32 word) { return cpu_with(word & owner_mask); }
constexpr bool is_free(u32 word) { return (word & owner_mask) == 0; }

inline constexpr u64 second_ns = 1'000'000'000;

struct CommonSettings {
  u64 grace_ns = 2'000;
  u64 sleep_ns = 2'000'000;
  u64 streak = 16;
  u64 stay = 5;
  u64 near = 32;

  template <class Settings>
  static constexpr auto parameters() {
    using Setting = Parameter<Settings>;
    constexpr u64 most = 1U << 30U;
    return std::array{
        Setting::time("grace", &Settings::grace_ns, 1, second_ns,
                      "for which a free lock is kept for another waiter"),
        Setting::time("sleep", &Settings::sleep_ns, 0, second_ns,
                      "of a surplus waiter on a crowded host; 0 for none"),
        Setting::count("streak", &Settings::streak, 0, most,
                       "waits in a row behind others, for one lock, before a CPU may sleep"),
        Setting::count("stay", &Settings::stay, 0, most,
                       "waits for which a CPU stays awake after it was the only waiter"),
        Setting::count("near", &Settings::near, 1, most,
                       "a waiter on the owner's node sleeps one time in this many")};
  }
};

// The row of a table that a lock uses.
template <Platform P>
u32 row_of(const void* lock, u32 rows) {
  return steady::scattered(P::address_of(lock), rows);
}

// The fast path and the unlock. A design adds its slow path, as `Waiter`, and try_lock().
template <Platform P, class Waiter>
class OwnedWord {
 public:
  void lock() {
    u32 found = 0;
    if (!try_unwanted(found)) [[unlikely]] {
      lock_slow(found);
    }
  }

  void unlock() { P::store(word_.halves[0], 0, Order::release); }

 protected:
  // `found` must be 0, and is the word after a failure.
  bool try_unwanted(u32& found) {
    return P::compare_exchange(word_.whole, found, id_of(P::cpu()), Order::acquire);
  }
  Waiter waiter(u32 found) { return Waiter(word_.whole, found); }

 private:
  [[gnu::noinline]] void lock_slow(u32 found) { waiter(found).take_lock(); }

  LockWord word_;
};

template <Platform P, class Settings>
class Waits {
 public:
  static const Settings& settings() { return P::template per_vm<Settings>(); }
  static Ticks in(u64 nanoseconds) { return P::now() + P::ticks_from_ns(nanoseconds); }
  static const u8& never_set() { return P::template per_vm<NeverSet>().flag; }

  static void pause_until(Ticks deadline) {
    P::spin_until(SpinLimit{.deadline = deadline}, is_set, watch(never_set(), Order::relaxed));
  }

  // A new poller tries the atomic itself for a while. A load and then an atomic would move the line
  // twice, which a short hold would feel.
  static bool pause_between_tries(u32& tries, Ticks now) {
    constexpr u32 most_tries = 8;
    constexpr u64 gap_ns = 50;
    if (tries == most_tries) {
      return false;
    }
    ++tries;
    pause_until(now + P::ticks_from_ns(gap_ns));
    return true;
  }

  // True if the word stays as `found` for longer than a running waiter needs to take the lock.
  static bool outlasts_grace(const u32& word, u32& found) {
    const u32 before = found;
    P::spin_until(
        SpinLimit{.deadline = in(settings().grace_ns)},
        [&](u32 value) { return (found = value) != before; }, watch(word, Order::acquire));
    return found == before;
  }

  // Waits for the word of a held lock to differ from `found`, or for the deadline. A preempted
  // owner is given this CPU instead, and then the result is true.
  template <class Word>
  static bool watch_owner(const Word& word, Word& found, Ticks deadline) {
    const Word held = found;
    const CpuId owner = owner_of(static_cast<u32>(held));
    const Spun spun = P::spin_until(
        SpinLimit{.deadline = deadline},
        [&](Word value, u8 is_preempted) { return (found = value) != held || is_preempted != 0; },
        watch(word, Order::acquire),
        watch(P::has(Feature::yield) ? P::preempted_flag(owner) : never_set(), Order::relaxed));
    if (!spun.met || found != held) {
      return false;
    }
    P::count(Event::steady_yield);
    P::yield_to(owner);
    return true;
  }

 private:
  struct NeverSet {
    u8 flag;
  };
};

// A few waiters keep a lock busy. On a crowded host the rest sleep on a timer, before they join
// anything, so nobody waits for a sleeper or has to wake it.
template <Platform P, class Settings>
class Surplus {
 public:
  static void note_only_waiter() {
    if (!P::in_interrupt()) {
      P::write(history().stays_for, Wait::settings().stay);
    }
  }

  // For a CPU that is about to wait behind another waiter. True if it has slept.
  static bool sleep_if_surplus(const void* lock, u32 word) {
    if (P::in_interrupt() || P::interrupts_masked() || Wait::settings().sleep_ns == 0) {
      return false;
    }
    // A CPU that moves between locks is never surplus: the others would run short of waiters.
    History& own = history();
    const u64 streak = P::read(own.lock) == P::address_of(lock) ? P::read(own.streak) + 1 : 0;
    const u64 stays_for = P::read(own.stays_for);
    P::write(own.lock, P::address_of(lock));
    P::write(own.streak, streak);
    P::write(own.stays_for, stays_for == 0 ? 0 : stays_for - 1);
    if (streak < Wait::settings().streak || stays_for != 0 || !is_host_crowded(streak)) {
      return false;
    }
    // The CPUs that are awake thus gather on one node.
    const bool is_near = is_free(word) || P::node_of(owner_of(word)) == P::node_of(P::cpu());
    if (is_near && streak % Wait::settings().near != 0) {
      return false;
    }
    P::count(Event::steady_sleep);
    P::sleep(Wait::settings().sleep_ns);
    return true;
  }

 private:
  using Wait = Waits<P, Settings>;

  // Many time slices, because the sleeping itself removes the sign.
  static constexpr u64 memory_ns = 100'000'000;
  static constexpr u64 waits_per_sample = 16;
  static constexpr u32 sample_size = 7;

  struct Host {
    u64 crowded_until;
  };
  struct History {
    u64 lock;
    u64 streak;
    u64 stays_for;
  };

  static History& history() { return P::template per_cpu<History>(P::cpu()); }

  // One preempted CPU may be a passing disturbance. Two at once mean a crowded host.
  static bool is_host_crowded(u64 streak) {
    u64& crowded_until = P::template per_vm<Host>().crowded_until;
    const u64 until = P::load(crowded_until, Order::relaxed);
    if (streak % waits_per_sample == 0 && until < Wait::in(memory_ns / 2).count &&
        preempted_neighbours() >= 2) {
      P::store(crowded_until, Wait::in(memory_ns).count, Order::relaxed);
      return true;
    }
    return until != 0 && P::now().count < until;
  }

  static u32 preempted_neighbours() {
    u32 preempted = 0;
    for (u32 step = 1; step <= sample_size && step < P::cpu_count(); ++step) {
      preempted += P::is_preempted(CpuId{(number(P::cpu()) + step) % P::cpu_count()}) ? 1U : 0U;
    }
    return preempted;
  }
};

}  // namespace pvlab::designs
