// What the engines need of Linux's threads beyond the standard library.
#pragma once

#include <atomic>
#include <csignal>
#include <ctime>

#include "time.hpp"

namespace pvlab {

// Sleeps while `word` is `value`. Unlike std::atomic::wait it has a time limit, works between
// processes, and ends at a signal.
void sleep_while(const std::atomic<u32>& word, u32 value, Nanos at_most);
void wake_sleepers(const std::atomic<u32>& word);

timespec to_timespec(Nanos time);
Nanos read_clock(clockid_t clock);

// Threads and processes started in its scope leave the user's signals to the calling thread.
class UserSignalsBlocked {
 public:
  UserSignalsBlocked();
  UserSignalsBlocked(const UserSignalsBlocked&) = delete;
  UserSignalsBlocked& operator=(const UserSignalsBlocked&) = delete;
  ~UserSignalsBlocked();

 private:
  sigset_t before_{};
};

// Installs `handler` for a signal of pvlab's own, and lets the calling thread receive it.
void receive_signal(int signal, void (*handler)(int, siginfo_t*, void*));

}  // namespace pvlab
