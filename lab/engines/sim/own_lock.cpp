// Runs users' locks, whose faults and endless loops must end only their own VM.
#include <fmt/core.h>

#include <algorithm>
#include <csetjmp>
#include <map>
#include <stdexcept>

#include "engine.hpp"
#include "lab/engines/own_lock/own_lock.hpp"
#include "lab/engines/own_lock/watchdog.hpp"
#include "sim_machine.hpp"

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
      return unwatched([&] { return hooks.should_stop && hooks.should_stop(since_launch); });
    };
    if (hooks.sample) {
      watched.sample = [&](const StealSample& sample) {
        unwatched([&] {
          hooks.sample(sample);
          return true;
        });
      };
    }
    RunResult result;
    // This way out abandons the simulation, and its memory with it.
    if (sigsetjmp(last_way_out_, 0) == 0) {
      result = sim::run(config_, watched, [this](VmId vm, const Plan& plan) {
        return entries_[vm] != nullptr ? &live : built_in_entry(vm, plan);
      });
    } else {
      result = result_without_figures();
    }
    if (mishap_.kind == Mishap::Kind::stall && result.status == RunStatus::crash) {
      result.status = RunStatus::hang;
      result.failure = fmt::format("{} hangs: {}", culprit_, account_);
    }
    return result;
  }

 private:
  // The way out leads to the foot of the vCPU's own stack, where an exception is an ordinary crash.
  static void live(const pvlab_boot_info& boot) {
    sigjmp_buf way_out;
    const VmId vm{boot.vm_id};
    current->ways_out_[running_processor] = {vm, &way_out};
    if (sigsetjmp(way_out, 0) != 0) {
      throw std::runtime_error(current->explain());
    }
    current->entries_[vm](boot);
  }

  // A hook may block for as long as it likes, on a full pipe for example.
  template <class Hook>
  bool unwatched(Hook hook) {
    is_in_hook_ = true;
    const bool answer = hook();
    is_in_hook_ = false;
    return answer;
  }

  void escape(const Mishap& mishap) {
    const auto found = ways_out_.find(running_processor);
    // A long stall may be the simulator's honest work.
    if (found == ways_out_.end() || is_in_hook_ || mishap.kind == Mishap::Kind::long_stall) {
      return;
    }
    mishap_ = mishap;
    // A spin's condition also runs on other vCPUs' stacks, from which there is no way back.
    const auto depth = reinterpret_cast<std::uintptr_t>(found->second.foot) - mishap.stack;
    siglongjmp(depth < most_stack_bytes ? *found->second.foot : last_way_out_, 1);
  }

  std::string explain() {
    const Selection& lock = config_.programs[ways_out_.at(running_processor).vm].lock;
    const std::string line = lock.own->source_line_at(mishap_.instruction);
    culprit_ = lock.spec;
    account_ = fmt::format("the lock{} {}", line.empty() ? "" : " at " + line, mishap_.in_words());
    return account_;
  }

  RunResult result_without_figures() {
    RunResult result{.config = config_, .status = RunStatus::crash, .failure = explain()};
    result.vms.resize(config_.shape.vms);
    for (const VcpuId id : IdRange<VcpuId>(config_.shape.total_vcpus())) {
      result.vcpus.push_back({config_.shape.vm_of(id), config_.shape.cpu_of(id)});
    }
    return result;
  }

  struct WayOut {
    VmId vm;
    sigjmp_buf* foot;
  };

  static inline constinit thread_local WatchedRun* current = nullptr;

  const Config& config_;
  IdVector<VmId, guest::Entry> entries_;  // null for a built-in lock
  std::map<const Processor*, WayOut> ways_out_;
  sigjmp_buf last_way_out_{};
  volatile bool is_in_hook_ = false;
  Mishap mishap_;
  std::string culprit_;
  std::string account_;
};

}  // namespace

RunResult run(const Config& config, const RunHooks& hooks) {
  if (std::ranges::none_of(config.programs,
                           [](const VmProgram& program) { return program.lock.own != nullptr; })) {
    return run(config, hooks, built_in_entry);
  }
  return WatchedRun(config).run(hooks);
}

}  // namespace pvlab::sim
