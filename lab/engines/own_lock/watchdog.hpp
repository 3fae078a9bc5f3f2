// The simulator and the checker run a lock's code in pvlab's own process. This catches the code
// that would take that process down, or never hand control back.
#pragma once

#include <csignal>
#include <cstdint>
#include <ctime>
#include <functional>
#include <string>

#include "vmm/support/resources.hpp"

namespace pvlab::own {

struct Mishap {
  enum class Kind : std::uint8_t {
    fault,
    stall,       // no sign of life, and never in pvlab's own code
    long_stall,  // no sign of life for much longer, wherever it was
  };

  Kind kind = Kind::fault;
  int signal = 0;
  std::uintptr_t instruction = 0;  // 0 on an architecture that pvlab does not know
  std::uintptr_t stack = 0;

  // Such as "trapped". Not for a signal handler.
  [[nodiscard]] std::string in_words() const;
};

// Watches the thread that makes it.
class Watchdog {
 public:
  // `escape` is called in a signal handler, and leaves it by a jump if the lock is to blame. If it
  // returns, a stall is forgiven and a fault ends the process.
  explicit Watchdog(std::function<void(const Mishap&)> escape);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void note_sign_of_life() {
    silent_ticks_ = 0;
    ticks_outside_ = 0;
  }

  // For a handler that has replaced the watchdog's. Returns if this thread has no watchdog.
  static void pass_on_fault(int signal);

 private:
  static void on_signal(int signal, siginfo_t* info, void* context);
  void tick(Mishap mishap);

  std::function<void(const Mishap&)> escape_;
  Mapping signal_stack_;
  stack_t former_stack_{};
  timer_t timer_{};
  volatile std::sig_atomic_t silent_ticks_ = 0;
  volatile std::sig_atomic_t ticks_outside_ = 0;
  bool has_seen_stall_ = false;
};

}  // namespace pvlab::own
