#include "threads.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace pvlab {

void sleep_while(const std::atomic<u32>& word, u32 value, Nanos at_most) {
  if (at_most > 0ns) {
    const timespec limit = to_timespec(at_most);
    syscall(SYS_futex, &word, FUTEX_WAIT, value, &limit, nullptr, 0);
  }
}

void wake_sleepers(const std::atomic<u32>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

timespec to_timespec(Nanos time) { return {.tv_sec = time / 1s, .tv_nsec = (time % 1s).count()}; }

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + Nanos{time.tv_nsec};
}

UserSignalsBlocked::UserSignalsBlocked() {
  sigset_t signals{};
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH}) {
    sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, &before_);
}

UserSignalsBlocked::~UserSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void receive_signal(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace pvlab
