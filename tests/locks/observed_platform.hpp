// Threads whose waits a test can see, so that it can line them up without relying on timing.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <thread>
#include <utility>

#include "locks/native_platform.hpp"

namespace pvlab::test {

struct ObservedPlatform : NativePlatform {
  static inline bool hypervisor = false;
  static inline std::atomic<u32> waiting_threads;  // those that have failed a check
  static inline std::atomic<u32> head_marks;
  static inline std::array<std::atomic<u64>, event_count> events;
  // Runs inside this thread's next wait, as an interrupt handler would.
  static inline thread_local std::function<void()> interrupt;

  static void reset() {
    hypervisor = false;
    waiting_threads = 0;
    head_marks = 0;
    for (std::atomic<u64>& event : events) {
      event = 0;
    }
  }

  static u64 counted(Event event) { return events.at(static_cast<std::size_t>(event)); }

  static void until_waiting(u32 threads) {
    while (waiting_threads < threads) {
      std::this_thread::yield();
    }
  }

  static bool has(Feature feature) { return feature == Feature::hypervisor && hypervisor; }
  static void count(Event event, u64 amount = 1) {
    events.at(static_cast<std::size_t>(event)) += amount;
  }
  static void mark_head() { ++head_marks; }

  // Yields where hardware would pause: a fair lock collapses on a busy machine otherwise.
  template <class Done, class... Words>
  static Spun spin_until(SpinLimit limit, Done done, Watch<Words>... watches) {
    for (u64 spins = 0;; ++spins) {
      (poll(watches), ...);
      if (done(watches.seen...)) {
        return {true, spins};
      }
      if (spins == limit.spins || now() >= limit.deadline) {
        return {false, spins};
      }
      if (interrupt) {
        std::exchange(interrupt, nullptr)();
      } else if (!std::exchange(has_waited, true)) {
        ++waiting_threads;
      }
      std::this_thread::yield();
    }
  }

 private:
  static inline thread_local bool has_waited = false;
};

static_assert(Platform<ObservedPlatform>);

}  // namespace pvlab::test
