#include "watchdog.hpp"

#include <ucontext.h>

#include "vmm/support/threads.hpp"

// The linker's marks around pvlab's own code.
extern "C" const char __executable_start[], etext[];  // NOLINT

namespace pvlab::own {
namespace {

// Patience is counted in ticks that the thread has received. Those merge while it is stopped or
// waits for a CPU, so a loaded host does not look like a stall.
constexpr Nanos tick_period = 25ms;
constexpr int ticks_to_first_stall = 40;
// The checker runs a failing schedule again and again, to shorten it.
constexpr int ticks_to_further_stalls = 8;
constexpr int ticks_to_long_stall = 200;
constexpr std::size_t signal_stack_bytes = 256U << 10U;

constinit thread_local Watchdog* own_watchdog = nullptr;

int tick_signal() { return SIGRTMAX; }

Mishap mishap_in([[maybe_unused]] const mcontext_t& registers, int signal) {
  Mishap mishap{.signal = signal};
#if defined(__x86_64__)
  mishap.instruction = registers.gregs[REG_RIP];
  mishap.stack = registers.gregs[REG_RSP];
#elif defined(__aarch64__)
  mishap.instruction = registers.pc;
  mishap.stack = registers.sp;
#elif defined(__riscv)
  mishap.instruction = registers.__gregs[REG_PC];
  mishap.stack = registers.__gregs[REG_SP];
#elif defined(__loongarch__)
  mishap.instruction = registers.__pc;
  mishap.stack = registers.__gregs[3];
#endif
  return mishap;
}

bool is_in_pvlab(std::uintptr_t instruction) {
  return instruction >= reinterpret_cast<std::uintptr_t>(__executable_start) &&
         instruction < reinterpret_cast<std::uintptr_t>(etext);
}

}  // namespace

std::string Mishap::in_words() const {
  if (kind == Kind::long_stall) {
    return "loops for ever";
  }
  if (kind == Kind::stall) {
    return "loops or blocks without a call to the Platform, so no other CPU gets a turn. Wait with "
           "await() or spin_until(), and use the Platform's atomics";
  }
  return signal == SIGSEGV || signal == SIGBUS ? "followed a bad pointer or overflowed its stack"
         : signal == SIGFPE                    ? "divided by zero"
         : signal == SIGABRT                   ? "aborted"
                                               : "trapped";
}

Watchdog::Watchdog(std::function<void(const Mishap&)> escape)
    : escape_(std::move(escape)), signal_stack_(Mapping::anonymous(signal_stack_bytes)) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = tick_signal();
  event._sigev_un._tid = gettid();
  if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
    throw_host_error("make a timer");
  }
  const stack_t stack{.ss_sp = signal_stack_.bytes().data(), .ss_size = signal_stack_bytes};
  sigaltstack(&stack, &former_stack_);
  own_watchdog = this;

  // The handlers stay, since other threads may be watched too. An escape never returns from one, so
  // none may block its signal.
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, tick_signal()}) {
    sigaction(signal, &action, nullptr);
  }
  const itimerspec period{to_timespec(tick_period), to_timespec(tick_period)};
  timer_settime(timer_, 0, &period, nullptr);
}

Watchdog::~Watchdog() {
  own_watchdog = nullptr;
  timer_delete(timer_);
  sigaltstack(&former_stack_, nullptr);
}

void Watchdog::pass_on_fault(int signal) {
  if (own_watchdog != nullptr) {
    own_watchdog->escape_({.signal = signal});
  }
}

void Watchdog::on_signal(int signal, siginfo_t* /*info*/, void* context) {
  const Mishap mishap = mishap_in(static_cast<const ucontext_t*>(context)->uc_mcontext, signal);
  if (signal == tick_signal()) {
    if (own_watchdog != nullptr) {
      own_watchdog->tick(mishap);
    }
    return;
  }
  if (own_watchdog != nullptr) {
    own_watchdog->escape_(mishap);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void Watchdog::tick(Mishap mishap) {
  silent_ticks_ = silent_ticks_ + 1;
  ticks_outside_ = is_in_pvlab(mishap.instruction) ? 0 : ticks_outside_ + 1;
  // A loop that is being traced calls into pvlab, so a known one need only be outside it now.
  if (has_seen_stall_ ? silent_ticks_ >= ticks_to_further_stalls && ticks_outside_ != 0
                      : ticks_outside_ >= ticks_to_first_stall) {
    mishap.kind = Mishap::Kind::stall;
  } else if (silent_ticks_ >= ticks_to_long_stall) {
    mishap.kind = Mishap::Kind::long_stall;
  } else {
    return;
  }
  note_sign_of_life();
  const bool had_seen_stall = std::exchange(has_seen_stall_, true);
  escape_(mishap);
  has_seen_stall_ = had_seen_stall;
}

}  // namespace pvlab::own
