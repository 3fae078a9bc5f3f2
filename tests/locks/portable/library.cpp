// locks/ as a program outside pvlab uses it. This needs nothing but the compiler's own libraries,
// so that it builds for other architectures too.
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "locks/all.hpp"
#include "locks/native_platform.hpp"

namespace {

using namespace pvlab;
using Native = NativePlatform;

static_assert(sizeof(Tas<Native>) == 4 && sizeof(TasBackoff<Native>) == 4);
static_assert(sizeof(Ticket<Native>) == 4 && sizeof(PreemptableTicket<Native>) == 8);
static_assert(sizeof(Qspinlock<Native>) == 4 && sizeof(VirtSpinlock<Native>) == 4);
static_assert(sizeof(Cna<Native>) == 4 && sizeof(Qrwlock<Native>) == 8);
static_assert(sizeof(PvQspinlock<Native>) == 4 && sizeof(OwnerYield<Native>) == 4);
static_assert(sizeof(AutoLock<Native>) == 4 && sizeof(Mcs<Native>) == sizeof(void*));
static_assert(sizeof(Steady<Native>) == 4);
static_assert(SharedLock<Qrwlock<Native>> && !SharedLock<Qspinlock<Native>>);

// Native threads on two made-up NUMA nodes, whose events are counted. A waiter yields, because a
// fair lock's every handover could cost a time slice on a busy machine.
struct Crowded : Native {
  static inline std::array<u64, event_count> events{};

  static NodeId node_of(CpuId cpu) { return NodeId{number(cpu) % 2}; }
  static void count(Event event, u64 amount = 1) {
    fetch_add(events[static_cast<std::size_t>(event)], amount, Order::relaxed);
  }
  static bool has_counted(Event event) {
    return load(events[static_cast<std::size_t>(event)], Order::relaxed) != 0;
  }

  template <class Done, class... Words>
  static Spun spin_until(SpinLimit limit, Done done, Watch<Words>... watches) {
    for (u64 spins = 0;; ++spins) {
      const bool met = Native::spin_until(SpinLimit{0}, done, watches...).met;
      if (met || spins == limit.spins || now() >= limit.deadline) {
        return {met, spins};
      }
      std::this_thread::yield();
    }
  }
};

int failures = 0;

void expect(bool holds, const char* lock, const char* claim) {
  std::printf("%s %s: %s\n", holds ? "ok" : "FAILED", lock, claim);
  std::fflush(stdout);
  failures += holds ? 0 : 1;
}

// Not a template, so that the threads' machinery is compiled once.
void on_threads(u32 count, void (*body)(void*), void* argument) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  while (threads.size() < count) {
    threads.emplace_back(body, argument);
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

template <class L>
struct Guarded {
  static constexpr u32 rounds = 25;

  // A writer gives the CPU away while the two counts differ.
  void take_turns() {
    for (u32 round = 0; round < rounds; ++round) {
      if constexpr (SharedLock<L>) {
        const std::shared_lock reading(lock);
        Native::fetch_or(torn, Native::read(begun) ^ Native::read(ended), Order::relaxed);
      }
      const std::lock_guard writing(lock);
      const u32 count = Native::read(ended) + 1;
      Native::write(begun, count);
      std::this_thread::yield();
      Native::write(ended, count);
    }
  }

  L lock;
  u32 begun = 0;
  u32 ended = 0;
  u32 torn = 0;
};

template <class L>
bool excludes(u32 threads) {
  Guarded<L> data;
  on_threads(
      threads, [](void* shared) { static_cast<Guarded<L>*>(shared)->take_turns(); }, &data);
  return data.ended == threads * data.rounds && data.torn == 0;
}

template <class L>
bool tries() {
  L lock;
  // More than a 16-bit ticket can count.
  for (u32 round = 0; round < 70'000; ++round) {
    const std::unique_lock first(lock, std::try_to_lock);
    if (!first || lock.try_lock()) {
      return false;
    }
  }
  return true;
}

template <SharedLock L>
bool shares() {
  L lock;
  {
    const std::shared_lock first(lock);
    const std::shared_lock second(lock, std::try_to_lock);
    if (!second || lock.try_lock()) {
      return false;
    }
  }
  const std::lock_guard writing(lock);
  return !lock.try_lock_shared();
}

// Repeats until the scheduler has let the path be taken.
template <class L>
void expect_path(Event event, const char* claim) {
  Crowded::events = {};
  bool holds = true;
  for (u32 attempt = 0; attempt < 1000 && holds && !Crowded::has_counted(event); ++attempt) {
    holds = excludes<L>(6);
  }
  expect(holds && Crowded::has_counted(event), L::info.name, claim);
}

void test_other_forms() {
  Native::per_vm<queued::PlainSettings>().tail_exchange = queued::PlainSettings::whole_word;
  expect_path<Qspinlock<Crowded>>(Event::lock_slowpath, "queues by a loop on the whole word");

  Native::per_vm<queued::CnaSettings>().shuffle_reduction = 1;
  Native::per_vm<queued::CnaSettings>().threshold_ns = 0;
  expect_path<Cna<Crowded>>(Event::cna_flush, "moves waiters aside and back");

  Native::per_vm<QrwlockSettings>().inner = QrwlockSettings::ticket_inner;
  expect_path<Qrwlock<Crowded>>(Event::rwlock_read_slowpath, "queues readers on a ticket lock");

  Native::per_vm<PreemptableTicket<Crowded>::Settings>().timeout_spins = 1;
  expect_path<PreemptableTicket<Crowded>>(Event::ticket_overtaken, "goes out of turn");
}

}  // namespace

int main() {
  AllLocks<Native>::for_each([]<class L>() {
    if constexpr (!std::is_same_v<L, Broken<Native>>) {
      expect(excludes<L>(2), L::info.name, "excludes through std::lock_guard");
      expect(tries<L>(), L::info.name, "try_lock() fails only while it is held");
    }
    if constexpr (SharedLock<L>) {
      expect(shares<L>(), L::info.name, "shares through std::shared_lock");
    }
  });
  AllLocks<Crowded>::for_each([]<class L>() {
    if constexpr (!std::is_same_v<L, Broken<Crowded>>) {
      expect(excludes<L>(6), L::info.name, "excludes a long queue");
    }
  });
  test_other_forms();

  bool is_caught = false;
  for (u32 attempt = 0; attempt < 1000 && !is_caught; ++attempt) {
    is_caught = !excludes<Broken<Native>>(6);
  }
  expect(is_caught, "broken", "is caught");
  return failures == 0 ? 0 : 1;
}
