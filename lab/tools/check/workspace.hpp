// What one run after another reuses: the VM's memory, its stacks and their shadow.
#pragma once

#include <array>
#include <csignal>

#include "memory.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::check {

class Workspace {
 public:
  // While it lives, a trap or a wild access in checked code is a failure of that run.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] std::span<std::byte> storage() const;
  [[nodiscard]] std::span<std::byte> stack(CpuId cpu) const;
  Memory& memory() { return memory_; }

 private:
  static constexpr std::array fatal_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

  Mapping mapping_;
  Mapping signal_stack_;
  Memory memory_;
  stack_t former_stack_{};
  std::array<struct sigaction, fatal_signals.size()> former_actions_{};
};

// Set only while a checked CPU runs on its own stack.
inline constinit thread_local bool is_in_checked_code = false;

}  // namespace pvlab::check
