#include "settling.hpp"

#include <fmt/core.h>

#include <cmath>

#include "lab/options/rerun.hpp"
#include "lab/runs/settle.hpp"
#include "lab/runs/summary.hpp"

namespace pvlab::bench {
namespace {

std::string log_uniform_time(Random& random, Nanos least, Nanos most) {
  const double exponent = static_cast<double>(random.below(1001)) / 1000;
  return spell_time(std::chrono::round<std::chrono::microseconds>(
      least * std::pow(in_seconds(most) / in_seconds(least), exponent)));
}

}  // namespace

TextOptions random_overcommit(Random& random, std::size_t index) {
  std::vector<std::string> locks;
  for (const CatalogueEntry& lock : lock_catalogue()) {
    if (lock.name != "broken") {
      locks.push_back(lock.name);
    }
  }
  return {{{"lock", locks[index % locks.size()]},
           {"slice", log_uniform_time(random, 500us, 24ms)},
           {"vms", std::to_string(2 + random.below(3))},
           {"think", log_uniform_time(random, 1us, 50us)},
           {"seed", std::to_string(index + 1)}}};
}

Comparisons judge_settling(const std::string& name, const std::vector<TextOptions>& runs) {
  RunPlan plan;
  for (const TextOptions& options : runs) {
    plan.runs.push_back({.config = resolve(options, allowed_cpus()).config});
  }
  const Batch defaults = run_plan(plan, {.run = run_until_settled});
  plan.runs.clear();
  for (const Measurement& run : defaults.runs) {
    if (run.result.settling == Settling::settled) {
      Config& longer = plan.runs.emplace_back(PlannedRun{.config = run.result.config}).config;
      longer.warm_up *= 10;
      longer.duration *= 10;
    }
  }
  const Batch references = run_plan(plan, {.run = run_experiment});
  for (const Batch* batch : {&defaults, &references}) {
    if (batch->error) {
      std::rethrow_exception(batch->error);
    }
  }

  double unsettled = 0;
  double wrong = 0;
  double false_verdicts = 0;
  const auto tell = [](const RunResult& run, const std::string& what) {
    fmt::print(stderr, "{}: {}\n", what, rerun_command(run.config));
  };
  auto reference = references.runs.begin();
  for (const auto& [scenario, repetition, run] : defaults.runs) {
    if (run.settling == Settling::settled) {
      const double ratio = throughput_of(run).value() / throughput_of(reference++->result).value();
      if (std::abs(ratio - 1) > 0.2) {
        ++wrong;
        tell(run, fmt::format("{:.3g} times the longer run", ratio));
      }
    } else if (run.settling) {
      ++unsettled;
      tell(run, settling_names.at(static_cast<std::size_t>(*run.settling)));
    }
  }
  for (const Batch* batch : {&defaults, &references}) {
    for (const auto& [scenario, repetition, run] : batch->runs) {
      if (run.status != RunStatus::ok || run.liveness >= Liveness::unknown) {
        ++false_verdicts;
        tell(run, "a real lock was doubted");
      }
    }
  }
  const Samples all{static_cast<double>(runs.size())};
  const auto row = [&](const char* figure, double others, double share) {
    return Comparison{name + figure, "runs", {all.front() - others}, "all", all, at_least(share)};
  };
  return {row(", within 20% or marked as unsettled", wrong, 1), row(", settled", unsettled, 0.9),
          row(", with no false verdict", false_verdicts, 1)};
}

}  // namespace pvlab::bench
