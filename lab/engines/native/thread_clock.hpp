// Reads a thread's times at the edges of the window. A timer makes the thread do that itself, since
// another thread might not get a CPU in time. If Linux keeps this one waiting, it uses no CPU time
// meanwhile, so a late reading is still exact.
#pragma once

#include <pthread.h>

#include "thread_machine.hpp"
#include "vmm/support/threads.hpp"

namespace pvlab::native {

class ThreadClock {
 public:
  ThreadClock(const ThreadProgram& program, CpuId cpu, const Track& track)
      : program_(program), cpu_(cpu), track_(track) {}

  // On the thread, before it runs its program. False if there are no timers left.
  [[nodiscard]] bool attach();
  // `window` is on the host's tick counter.
  void arm(const Window& window);

  [[nodiscard]] ThreadTimes so_far() const;
  // Up to now, if the window has not ended.
  [[nodiscard]] ThreadTimes in_window() const;

 private:
  static void on_timer(int signal, siginfo_t* info, void* context);
  void ring_at(Nanos time) const;

  const ThreadProgram& program_;
  CpuId cpu_;
  const Track& track_;
  clockid_t cpu_clock_{};
  timer_t timer_{};
  std::array<Nanos, 2> edges_{};  // on CLOCK_MONOTONIC
  std::array<ThreadTimes, 2> readings_{};
  std::atomic<std::size_t> reading_count_ = 0;
};

}  // namespace pvlab::native
