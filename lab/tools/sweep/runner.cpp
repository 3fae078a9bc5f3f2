#include "runner.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <csignal>

#include "cpu_lease.hpp"
#include "sweep_store.hpp"
#include "vmm/support/threads.hpp"
#include "worker.hpp"

namespace pvlab {
namespace {

constexpr int progress_period_ms = 100;

// Scales the estimated work that is left by the time that the finished work took.
class Pace {
 public:
  void plan(double work) { left_ += work; }
  void start() { start_ = read_clock(CLOCK_MONOTONIC); }
  void finish(double work) {
    left_ -= work;
    done_ += work;
    ++runs_;
    seconds_per_work_ = in_seconds(read_clock(CLOCK_MONOTONIC) - start_) / done_;
  }
  [[nodiscard]] bool is_known() const { return runs_ > 0 || left_ == 0; }
  [[nodiscard]] Nanos time_left() const {
    return Nanos{static_cast<i64>(1e9 * std::max(left_, 0.0) * seconds_per_work_)};
  }

 private:
  double left_ = 0;
  double done_ = 0;
  u64 runs_ = 0;
  double seconds_per_work_ = 1;
  Nanos start_{};
};

double work_in(const Config& config) {
  return config.engine == EngineKind::sim ? in_seconds(config.warm_up + config.duration) *
                                                static_cast<double>(config.cpus.size())
                                          : in_seconds(expected_length(config));
}

// Others, such as SIGKILL for want of memory, say nothing about the lock.
bool is_fault(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT || signal == SIGTRAP;
}

class Runner {
 public:
  Runner(const SweepPlan& plan, const SweepHooks& hooks, SweepLimits limits)
      : plan_(plan), hooks_(hooks), limits_(limits) {}

  Obstacles run(std::span<const std::size_t> indices) && {
    std::vector<std::size_t> simulated;
    std::vector<std::size_t> real;
    for (const std::size_t index : indices) {
      (plan_.is_simulated(index) ? simulated : real).push_back(index);
      pace_of(index).plan(work_in(plan_.conditions(index)));
    }
    if (!simulated.empty()) {
      simulate(simulated);
    }
    real_pace_.start();
    for (std::size_t i = 0; i < real.size() && !hooks_.should_stop(); ++i) {
      measure(real[i]);
    }
    return std::move(obstacles_);
  }

 private:
  Pace& pace_of(std::size_t index) {
    return plan_.is_simulated(index) ? simulated_pace_ : real_pace_;
  }

  void show(std::optional<HostCpu> waits_for = std::nullopt) const {
    const Nanos left = simulated_pace_.time_left() + real_pace_.time_left();
    hooks_.progress(
        {ended_, simulated_pace_.is_known() ? std::optional(left) : std::nullopt, waits_for});
  }

  void count_ended(std::size_t index) {
    ++ended_;
    pace_of(index).finish(work_in(plan_.conditions(index)));
  }

  [[nodiscard]] CpuLease lease(std::span<const HostCpu> cpus, CpuLease::Use use) const {
    return {limits_.leases_cpus ? cpus : cpus.first(0), use, [this](HostCpu cpu) {
              show(cpu);
              return !hooks_.should_stop();
            }};
  }

  [[nodiscard]] std::string lines_for(std::size_t index, RunResult result) const {
    const PlannedRun planned = plan_.run(index);
    return journal_lines_for({planned.scenario, planned.repetition, std::move(result)}, index);
  }

  void conclude(std::size_t index, const Worker::Ending& ending) {
    if (is_fault(ending.signal)) {
      hooks_.save(lines_for(
          index, {.config = plan_.run(index).config,
                  .status = RunStatus::crash,
                  .failure = fmt::format("the simulation died of signal {}", ending.signal)}));
    } else if (ending.signal != 0) {
      ++obstacles_[fmt::format("signal {} killed a simulation. If memory ran out, lower --jobs.",
                               ending.signal)];
    } else if (ending.threw || !ending.text.ends_with('\n')) {
      ++obstacles_[ending.threw ? ending.text : "a simulation ended without a result."];
    } else {
      hooks_.save(ending.text);
    }
    count_ended(index);
  }

  void start(std::size_t index, std::map<std::size_t, Worker>& workers) const {
    workers.try_emplace(index,
                        [&] { return lines_for(index, hooks_.run(plan_.run(index).config, {})); });
  }

  void simulate(std::span<const std::size_t> waiting) {
    const CpuLease cpus = lease(allowed_cpus(), CpuLease::Use::shared);
    simulated_pace_.start();
    std::map<std::size_t, Worker> workers;
    while ((!waiting.empty() || !workers.empty()) && !hooks_.should_stop()) {
      try {
        for (; !waiting.empty() && workers.size() < limits_.jobs; waiting = waiting.subspan(1)) {
          start(waiting.front(), workers);
        }
      } catch (const HostError&) {
        // Under a limit on processes or files, fewer do the work.
        if (workers.empty()) {
          throw;
        }
      }
      show();
      collect(workers);
    }
  }

  void collect(std::map<std::size_t, Worker>& workers) {
    std::vector<pollfd> outputs;
    outputs.reserve(workers.size());
    for (const auto& [index, worker] : workers) {
      outputs.push_back({worker.descriptor(), POLLIN, 0});
    }
    poll(outputs.data(), outputs.size(), progress_period_ms);
    auto worker = workers.begin();
    for (const pollfd& output : outputs) {
      const auto ending = output.revents != 0 ? worker->second.receive() : std::nullopt;
      if (ending) {
        conclude(worker->first, *ending);
      }
      worker = ending ? workers.erase(worker) : std::next(worker);
    }
  }

  // In this process, so that all runs share one calibration of the work loop.
  void measure(std::size_t index) {
    const Config config = plan_.run(index).config;
    std::optional<RunResult> result;
    try {
      const CpuLease cpus = lease(config.cpus, CpuLease::Use::alone);
      if (hooks_.should_stop()) {
        return;
      }
      show();
      result = hooks_.run(
          config, {.should_stop = [this](Nanos /*since_launch*/) { return hooks_.should_stop(); }});
    } catch (const std::exception& error) {
      ++obstacles_[error.what()];
    }
    if (result && result->status != RunStatus::interrupted) {
      hooks_.save(lines_for(index, std::move(*result)));
    }
    count_ended(index);
  }

  const SweepPlan& plan_;
  const SweepHooks& hooks_;
  SweepLimits limits_;
  Pace simulated_pace_;
  Pace real_pace_;
  std::size_t ended_ = 0;
  Obstacles obstacles_;
};

}  // namespace

Obstacles run_sweep(const SweepPlan& plan, std::span<const std::size_t> indices,
                    const SweepHooks& hooks, SweepLimits limits) {
  // If whoever started this process ignores it, a worker's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  return Runner(plan, hooks, limits).run(indices);
}

}  // namespace pvlab
