#include "settle.hpp"

#include <atomic>
#include <cmath>
#include <csignal>

#include "lab/experiment/measure/settling.hpp"
#include "lab/options/programs.hpp"
#include "summary.hpp"

namespace pvlab {
namespace {

// What a simulation costs is not known before the first attempt.
constexpr Nanos longest_first_simulated_time = 1500ms;
// Longer runs do not help on a host that is this busy.
constexpr double hopeless_lost_share = 0.25;
constexpr int most_suspensions = 3;

u32 resumption_count() {
  static std::atomic<u32> count = 0;
  [[maybe_unused]] static const auto former = std::signal(SIGCONT, [](int) { ++count; });
  return count;
}

Nanos chosen_time(const Config& config) {
  return (config.chooses_warm_up ? config.warm_up : 0ns) +
         (config.chooses_duration ? config.duration : 0ns);
}

bool may_yet_settle(const RunResult& run) {
  return run.settling != Settling::settled && run.settling != Settling::suspended &&
         (run.settling != Settling::short_duration || run.config.chooses_duration) &&
         (!run.noise || run.noise->lost_share <= hopeless_lost_share) &&
         (!run.model || 2 * run.model->events <= most_simulated_events);
}

// A collapsed queue can go on changing its order for many seconds, too slowly for one run to show
// it. It also costs little to simulate.
bool is_worth_doubling(const RunResult& run, std::optional<double> earlier_rate) {
  if (!run.model || !run.config.chooses_warm_up || !run.config.is_overcommitted()) {
    return false;
  }
  const u64 events = run.model->events * run.config.repetitions;
  const double rate = throughput_of(run).value_or(0);
  const bool has_moved = std::abs(rate - earlier_rate.value_or(0)) > 0.005 * rate;
  return events < fewest_simulated_events ||
         (events < events_for_a_collapse && run.liveness == Liveness::collapsed && has_moved);
}

RunResult run_undisturbed(const Config& config, const RunHooks& hooks) {
  for (int suspensions = 1;; ++suspensions) {
    const u32 before = resumption_count();
    RunResult run = run_experiment(config, hooks);
    // The time to boot may have run out meanwhile, but nothing else fails because of a pause.
    const bool depends_on_time = run.status == RunStatus::ok || run.status == RunStatus::hang;
    // timeout(1) sends SIGCONT after its signal, without having stopped anything.
    if (resumption_count() == before || config.engine == EngineKind::sim || !depends_on_time ||
        (hooks.should_stop && hooks.should_stop(0ns))) {
      return run;
    }
    if (config.image || suspensions == most_suspensions) {
      run.settling = run.settling ? std::optional(Settling::suspended) : std::nullopt;
      run.warnings.emplace_back(
          "pvlab was suspended during a run, and that time counts as the guest's. Make the run "
          "again, without stopping it.");
      return run;
    }
  }
}

}  // namespace

Config first_attempt(Config config) {
  if (!config.is_overcommitted() ||
      !(measures(config, Subject::lock) || measures(config, Subject::ipi))) {
    return config;
  }
  constexpr i64 slices = slices_to_warm_up + slices_to_measure;
  const Nanos limit =
      config.engine == EngineKind::sim ? longest_first_simulated_time : longest_chosen_real_time;
  const Nanos round = std::min(round_of_slices(config), limit / slices / 1ms * Nanos{1ms});
  if (config.chooses_warm_up) {
    config.warm_up =
        std::max(slices_to_warm_up * round, std::min(config.warm_up, config.duration / 2));
  }
  if (config.chooses_duration) {
    config.duration =
        std::max({config.duration, slices_to_measure * round, slices * round - config.warm_up});
  } else if (config.chooses_warm_up) {
    config.warm_up = std::max(config.warm_up, slices * round - config.duration);
  }
  return config;
}

std::optional<Config> next_attempt(const RunResult& run, std::optional<double> earlier_rate) {
  Config next = run.config;
  if (!run.settling || chosen_time(next) == 0ns ||
      !(is_worth_doubling(run, earlier_rate) || may_yet_settle(run))) {
    return std::nullopt;
  }
  const Nanos limit =
      next.engine == EngineKind::sim ? longest_chosen_simulated_time : longest_chosen_real_time;
  if (next.chooses_duration) {
    next.duration *= 2;
  }
  if (next.chooses_warm_up) {
    next.warm_up = std::max(2 * next.warm_up, std::min(next.duration, limit) / 2);
  }
  return chosen_time(next) <= limit ? std::optional(next) : std::nullopt;
}

RunResult run_until_settled(const Config& config, const RunHooks& hooks) {
  RunResult run = run_undisturbed(first_attempt(config), hooks);
  std::optional<double> earlier_rate;
  while (const std::optional<Config> next = next_attempt(run, earlier_rate)) {
    earlier_rate = throughput_of(run);
    RunResult longer = run_undisturbed(*next, hooks);
    // What an interruption has left of a longer run may be less than the last one.
    if (longer.status == RunStatus::interrupted && longer.elapsed < run.elapsed) {
      run.status = RunStatus::interrupted;
      break;
    }
    run = std::move(longer);
  }
  return run;
}

}  // namespace pvlab
