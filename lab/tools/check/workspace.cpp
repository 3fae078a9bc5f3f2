#include "workspace.hpp"

#include <fmt/core.h>

#include "lab/engines/own_lock/watchdog.hpp"

namespace pvlab::check {
namespace {

constexpr std::size_t storage_bytes = 4 << 20;
constexpr std::size_t guard_bytes = 64 << 10;  // a whole page on every architecture
constexpr std::size_t stack_bytes = 192 << 10;

void on_fatal_signal(int signal) {
  if (!is_in_checked_code) {
    own::Watchdog::pass_on_fault(signal);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  // This leaves the handler for good, which SA_NODEFER makes safe.
  model().fail(Fault::crash, fmt::format("CPU {} {} after its last step.", number(model().cpu),
                                         signal == SIGSEGV || signal == SIGBUS
                                             ? "followed a bad pointer or overflowed its stack"
                                             : "trapped"));
}

}  // namespace

Workspace::Workspace()
    : mapping_(Mapping::anonymous(storage_bytes + max_cpus * (guard_bytes + stack_bytes))),
      signal_stack_(Mapping::anonymous(stack_bytes)),
      memory_(mapping_.bytes(), storage_bytes) {
  for (u32 cpu = 0; cpu < max_cpus; ++cpu) {
    if (mprotect(stack(CpuId{cpu}).data() - guard_bytes, guard_bytes, PROT_NONE) != 0) {
      throw_host_error("guard the checker's stacks");
    }
  }
  const stack_t own_stack{.ss_sp = signal_stack_.bytes().data(), .ss_size = stack_bytes};
  sigaltstack(&own_stack, &former_stack_);
  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_NODEFER | SA_ONSTACK;
  for (std::size_t i = 0; i < fatal_signals.size(); ++i) {
    sigaction(fatal_signals[i], &action, &former_actions_[i]);
  }
}

Workspace::~Workspace() {
  for (std::size_t i = 0; i < fatal_signals.size(); ++i) {
    sigaction(fatal_signals[i], &former_actions_[i], nullptr);
  }
  sigaltstack(&former_stack_, nullptr);
}

std::span<std::byte> Workspace::storage() const { return mapping_.bytes().first(storage_bytes); }

std::span<std::byte> Workspace::stack(CpuId cpu) const {
  return mapping_.bytes().subspan(
      storage_bytes + number(cpu) * (guard_bytes + stack_bytes) + guard_bytes, stack_bytes);
}

}  // namespace pvlab::check
