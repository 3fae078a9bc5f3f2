#include "simulations.hpp"

#include <atomic>
#include <cmath>
#include <future>
#include <optional>

#include "vmm/support/threads.hpp"

namespace pvlab {
namespace {

// Each vCPU's stack and guard are two mappings, and Linux allows a process 65,530.
constexpr u32 most_vcpus_at_once = 16'384;

class SharedPlan {
 public:
  SharedPlan(const StudyPlan& plan, const StudyHooks& hooks)
      : plan_(plan), hooks_(hooks), results_(plan.runs.size()) {}

  // After an error no more runs start, and those under way go on to their end.
  void work() {
    const RunHooks hooks{.should_stop = [this](Nanos /*since_launch*/) { return stopped_.load(); }};
    for (std::size_t i = 0; !stopped_ && (i = next_++) < results_.size(); ++finished_) {
      try {
        results_[i] = hooks_.run(plan_.runs[i].config, hooks);
      } catch (const std::exception&) {
        next_ = results_.size();
        throw;
      }
    }
  }

  void stop() { stopped_ = true; }
  [[nodiscard]] std::size_t finished() const { return finished_; }

  // Once every thread has left work().
  void move_results_to(Study& study) {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (std::optional<RunResult>& result = results_[i]) {
        study.runs.push_back(
            {plan_.runs[i].scenario, plan_.runs[i].repetition, std::move(*result)});
        if (hooks_.finished) {
          hooks_.finished(study.runs.back());
        }
      }
    }
  }

 private:
  const StudyPlan& plan_;
  const StudyHooks& hooks_;
  std::vector<std::optional<RunResult>> results_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> finished_ = 0;
  std::atomic<bool> stopped_ = false;
};

std::vector<std::future<void>> start_workers(SharedPlan& shared, std::size_t count) {
  const UserSignalsBlocked blocked;
  std::vector<std::future<void>> workers;
  try {
    while (workers.size() < count) {
      workers.push_back(std::async(std::launch::async, [&shared] { shared.work(); }));
    }
  } catch (const std::system_error&) {
    // Under a limit on threads, those that did start do all the work.
    if (workers.empty()) {
      throw;
    }
  }
  return workers;
}

}  // namespace

bool is_simulated(const StudyPlan& plan) {
  return std::all_of(plan.runs.begin(), plan.runs.end(),
                     [](const PlannedRun& run) { return run.config.engine == EngineKind::sim; });
}

Study run_simulations(const StudyPlan& plan, const StudyHooks& hooks, u32 threads) {
  for (const PlannedRun& run : plan.runs) {
    threads = std::min(threads, most_vcpus_at_once / run.config.shape.total_vcpus());
  }
  Study study;
  SharedPlan shared(plan, hooks);
  const Nanos start = read_clock(CLOCK_MONOTONIC);
  for (auto& worker : start_workers(shared, std::min<std::size_t>(threads, plan.runs.size()))) {
    while (worker.wait_for(100ms) != std::future_status::ready) {
      if (hooks.progress) {
        hooks.progress(shared.finished(), read_clock(CLOCK_MONOTONIC) - start);
      }
      if (hooks.should_stop && hooks.should_stop()) {
        study.interrupted = true;
        shared.stop();
      }
    }
    try {
      worker.get();
    } catch (const std::exception&) {
      study.error = std::current_exception();
    }
  }
  shared.move_results_to(study);
  return study;
}

u32 usable_cpu_count() {
  const auto allowed = static_cast<double>(allowed_cpus().size());
  return static_cast<u32>(
      std::clamp(std::ceil(cgroup_cpu_quota().value_or(allowed)), 1.0, allowed));
}

}  // namespace pvlab
