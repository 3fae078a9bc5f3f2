// Runs users' locks, whose faults and endless loops must end only their own VM.
#include <fmt/core.h>

#include <csetjmp>
#include <map>

#include "engine.hpp"
#include "sim_machine.hpp"
#include "vmm/own_lock/own_lock.hpp"
#include "vmm/own_lock/watchdog.hpp"

namespace pvlab::sim {
namespace {

using own::Mishap;

// Above any stack that a simulated vCPU has, with its guard.
constexpr std::uintptr_t most_stack_bytes = 192U << 10U;

class WatchedRun {
 public:
  explicit WatchedRun(const Config& config) : config_(config) {
    for (const VmProgram& program : config.programs) {
      const auto& lock = program.lock.own;
      entries_.push_back(
          lock ? lock->load<guest::Entry>(OwnLock::Target::simulator, program.workload.name)
               : nullptr);
    }
  }

  RunResult run(const RunHooks& hooks) {
    current = this;
    own::Watchdog watchdog([this](const Mishap& mishap) { escape(mishap); });
    RunHooks watched = hooks;
    watched.should_stop = [&](Nanos since_launch) {
      watchdog.note_sign_of_life();
      return hooks.should_stop && hooks.should_stop(since_launch);
    };
    RunResult result = sim::run(config_, watched, [this](VmId vm, const Plan& plan) {
      return entries_[vm] != nullptr ? &live : built_in_entry(vm, plan);
    });
    if (!stall_.empty() && result.status == RunStatus::crash) {
      result.status = RunStatus::hang;
      result.failure = stall_;
    }
    return result;
  }

 private:
  // The way out leads to the foot of the vCPU's own stack, where an exception is an ordinary crash.
  static void live(const pvlab_boot_info& boot) {
    sigjmp_buf way_out;
    current->ways_out_[running_processor] = &way_out;
    if (sigsetjmp(way_out, 0) == 0) {
      current->entries_[VmId{boot.vm_id}](boot);
    } else {
      throw std::runtime_error(current->explain(VmId{boot.vm_id}));
    }
  }

  void escape(const Mishap& mishap) {
    const auto found = ways_out_.find(running_processor);
    // A long stall may be the simulator's honest work.
    if (found == ways_out_.end() || mishap.kind == Mishap::Kind::long_stall) {
      return;
    }
    // A spin's condition also runs on other stacks. A fault there is still the spinner's.
    const auto depth = reinterpret_cast<std::uintptr_t>(found->second) - mishap.stack;
    if (depth < most_stack_bytes) {
      mishap_ = mishap;
      siglongjmp(*found->second, 1);
    }
  }

  std::string explain(VmId vm) {
    const Selection& lock = config_.programs[vm].lock;
    const std::string line = lock.own->source_line_at(mishap_.instruction);
    const std::string place = line.empty() ? "" : " at " + line;
    if (mishap_.kind == Mishap::Kind::stall) {
      stall_ = fmt::format("{} hangs: vCPU {}{} {}", lock.spec, number(running_processor->id),
                           place, mishap_.in_words());
    }
    return fmt::format("the lock {}{}", mishap_.in_words(), place);
  }

  static inline constinit thread_local WatchedRun* current = nullptr;

  const Config& config_;
  IdVector<VmId, guest::Entry> entries_;  // null for a built-in lock
  std::map<const Processor*, sigjmp_buf*> ways_out_;
  Mishap mishap_;
  std::string stall_;
};

}  // namespace

RunResult run(const Config& config, const RunHooks& hooks) {
  const bool has_own_lock = std::ranges::any_of(
      config.programs, [](const VmProgram& program) { return program.lock.own != nullptr; });
  return has_own_lock ? WatchedRun(config).run(hooks) : run(config, hooks, built_in_entry);
}

}  // namespace pvlab::sim
