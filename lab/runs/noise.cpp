#include "noise.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "doubts.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

constexpr double tolerable_spread = 0.15;
constexpr std::size_t most_named = 8;
constexpr double crippling_lost_share = 0.25;
constexpr double tolerable_mutex_wait_share = 0.02;

double lost_share_of(const RunResult& run) { return run.noise ? run.noise->lost_share : 0; }

// A lock that has collapsed varies wildly by nature, and loses clearly all the same.
bool spread_matters(const Contender& contender) {
  if (!contender.to_best || contender.digest.states ||
      contender.digest.rate()->spread().value_or(0) <= tolerable_spread) {
    return false;
  }
  const std::optional<Bounds>& interval = contender.to_best->interval;
  return !interval || interval->high >= 0.5;
}

std::optional<std::string> busy_host_warning(std::span<const RunResult* const> runs) {
  std::size_t disturbed = 0;
  double worst = 0;
  for (const RunResult* run : runs) {
    const double lost = lost_share_of(*run);
    disturbed += lost > tolerable_lost_share ? 1 : 0;
    worst = std::max(worst, lost);
  }
  if (disturbed == 0) {
    return std::nullopt;
  }
  return fmt::format(
      "the host was busy: other work took up to {:.0f}% of the CPUs' time, in {} of {} runs. Stop "
      "that work, or choose idle CPUs with --cpu-list.",
      100 * worst, disturbed, runs.size());
}

// A mutex that is seldom taken is not a bottleneck. Waits for it are then Linux's preemptions.
double mutex_wait_share_of(const RunResult& run) {
  constexpr double seldom_per_second = 5000;
  const MutexUse use = run.noise.value_or(HostNoise{}).mutex.value_or(MutexUse{});
  return static_cast<double>(use.acquisitions) > seldom_per_second * in_seconds(run.elapsed)
             ? use.wait_share
             : 0;
}

std::optional<std::string> mutex_warning(std::span<const RunResult* const> runs) {
  std::size_t delayed = 0;
  double worst = 0;
  for (const RunResult* run : runs) {
    const double share = mutex_wait_share_of(*run);
    delayed += share > tolerable_mutex_wait_share ? 1 : 0;
    worst = std::max(worst, share);
  }
  if (delayed == 0) {
    return std::nullopt;
  }
  return fmt::format(
      "exits waited for pvlab's own mutex for up to {:.0f}% of the time, in {} of {} runs, so "
      "locks that halt, kick or yield look worse than they are. Lower --pcpus, or use --engine "
      "sim.",
      100 * worst, delayed, runs.size());
}

std::optional<std::string> quota_warning(std::span<const RunResult* const> runs,
                                         std::optional<double> quota) {
  std::size_t busy = 0;
  for (const RunResult* run : runs) {
    const Config& config = run->config;
    busy = std::max(busy, std::min<std::size_t>(config.cpus.size(), config.shape.total_vcpus()));
  }
  if (!quota || *quota >= static_cast<double>(busy)) {
    return std::nullopt;
  }
  return fmt::format(
      "a cgroup quota allows {:.3g} CPUs' worth of time and the runs used {}, so Linux may have "
      "throttled them. Lower --pcpus, or raise the quota.",
      *quota, busy);
}

}  // namespace

bool was_starved(const Contender& contender) {
  return std::ranges::any_of(contender.runs, [](const RunResult* run) {
    const std::optional<IpiFigures> ipis = ipis_of(*run);
    const bool did_nothing =
        has_lock(run->config) ? run->total.acquisitions == 0 : ipis && ipis->rounds == 0;
    return did_nothing && run->status == RunStatus::ok &&
           lost_share_of(*run) > tolerable_lost_share;
  });
}

bool was_starved(const ScenarioSummary& scenario) {
  return std::ranges::any_of(scenario.contenders,
                             [](const Contender& contender) { return was_starved(contender); });
}

std::optional<std::string> caveat_on(const ScenarioSummary& scenario) {
  double worst = 0;
  for (const Contender& contender : scenario.contenders) {
    for (const RunResult* run : contender.runs) {
      worst = std::max(worst, run->config.image ? 0 : lost_share_of(*run));
    }
  }
  const std::string cause =
      fmt::format("other work took up to {:.0f}% of the CPUs' time", 100 * worst);
  if (scenario.contenders.size() > 1 && was_starved(scenario)) {
    return "Not ranked: " + cause + ", and a run got nothing done.";
  }
  return worst > crippling_lost_share ? std::optional("Unreliable: " + cause + ".") : std::nullopt;
}

std::vector<std::string> warnings_about(std::span<const ScenarioSummary> scenarios,
                                        std::optional<double> cpu_quota) {
  std::vector<std::string> warnings;
  const auto add = [&](const std::optional<std::string>& warning) {
    if (warning && std::find(warnings.begin(), warnings.end(), *warning) == warnings.end()) {
      warnings.push_back(*warning);
    }
  };
  std::vector<const RunResult*> timed_runs;
  std::vector<std::string> unsteady;
  for (const ScenarioSummary& scenario : scenarios) {
    for (const Contender& contender : scenario.contenders) {
      for (const RunResult* run : contender.runs) {
        std::for_each(run->warnings.begin(), run->warnings.end(), add);
        if (!run->config.image && run->config.engine != EngineKind::sim) {
          timed_runs.push_back(run);
        }
      }
      if (spread_matters(contender)) {
        unsteady.push_back(fmt::format("{} ({})", contender.name, scenario.name));
      }
    }
  }
  std::ranges::for_each(warnings_of_doubts(scenarios), add);
  add(busy_host_warning(timed_runs));
  add(mutex_warning(timed_runs));
  add(quota_warning(timed_runs, cpu_quota));
  if (!unsteady.empty()) {
    add(fmt::format(
        "throughput varied by more than {:.0f}% between repetitions of {}. Raise --duration or "
        "--repeat.",
        100 * tolerable_spread, some_of(unsteady, most_named)));
  }
  return warnings;
}

}  // namespace pvlab
