#include "summary.hpp"

namespace pvlab {
namespace {

std::optional<double> mean_of(std::span<const double> values) {
  return values.empty() ? std::nullopt : std::optional(sample_of(values).mean);
}

std::optional<WaitTimes> typical_waits(std::span<const WaitTimes> waits) {
  if (waits.empty()) {
    return std::nullopt;
  }
  const auto median = [&](Nanos WaitTimes::*percentile) {
    std::vector<double> values;
    for (const WaitTimes& wait : waits) {
      values.push_back(static_cast<double>((wait.*percentile).count()));
    }
    return Nanos{static_cast<i64>(median_of(values))};
  };
  WaitTimes typical{median(&WaitTimes::p50), median(&WaitTimes::p99), median(&WaitTimes::p999)};
  for (const WaitTimes& wait : waits) {
    typical.max = std::max(typical.max, wait.max);
  }
  return typical;
}

std::optional<LockShares> shares_of(std::span<const LockTime> times) {
  LockTime sum{.held_preempted = 0ns};
  bool preemption_is_known = true;
  for (const LockTime& time : times) {
    sum.held_running += time.held_running;
    *sum.held_preempted += time.held_preempted.value_or(0ns);
    sum.free_with_waiters += time.free_with_waiters;
    sum.free += time.free;
    preemption_is_known = preemption_is_known && time.held_preempted;
  }
  const Nanos whole = sum.held_running + *sum.held_preempted + sum.free_with_waiters + sum.free;
  if (whole == 0ns) {
    return std::nullopt;
  }
  const auto share = [&](Nanos part) { return in_seconds(part) / in_seconds(whole); };
  return LockShares{share(sum.held_running),
                    preemption_is_known ? std::optional(share(*sum.held_preempted)) : std::nullopt,
                    share(sum.free_with_waiters), share(sum.free)};
}

std::optional<double> steal_share(std::span<const RunResult* const> runs, std::optional<VmId> vm) {
  double stolen = 0;
  double whole = 0;
  for (const RunResult* run : runs) {
    for (const VcpuResult& vcpu : run->vcpus) {
      if (vm.value_or(vcpu.vm) == vcpu.vm) {
        stolen += in_seconds(vcpu.times.steal);
        whole += in_seconds(vcpu.times.run + vcpu.times.steal + vcpu.times.halt);
      }
    }
  }
  return whole > 0 ? std::optional(stolen / whole) : std::nullopt;
}

template <class Named>
Named& find_or_add(std::vector<Named>& items, const std::string& name) {
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const Named& item) { return item.name == name; });
  return found != items.end() ? *found : items.emplace_back(Named{name});
}

void reduce(Contender& contender) {
  std::vector<const RunResult*>& runs = contender.runs;
  const auto cut_short = [](const RunResult* run) { return run->status == RunStatus::interrupted; };
  if (!std::all_of(runs.begin(), runs.end(), cut_short)) {
    std::erase_if(runs, cut_short);
  }
  for (const RunResult* run : runs) {
    contender.status = is_failure(contender.status) ? contender.status : run->status;
  }
  contender.digest = digest_of(runs);
}

void rank(ScenarioSummary& scenario) {
  const auto is_ranked = [](const Contender& contender) {
    return contender.status == RunStatus::ok && contender.digest.throughput;
  };
  Sample best;
  for (std::size_t i = 0; i < scenario.contenders.size(); ++i) {
    const Contender& contender = scenario.contenders[i];
    if (is_ranked(contender) && contender.digest.throughput->mean > best.mean) {
      best = *contender.digest.throughput;
      scenario.best = i;
    }
  }
  for (std::size_t i = 0; i < scenario.contenders.size(); ++i) {
    Contender& contender = scenario.contenders[i];
    if (is_ranked(contender)) {
      contender.to_best =
          i == scenario.best ? Ratio{1} : ratio_of(*contender.digest.throughput, best);
    }
  }
}

}  // namespace

std::optional<double> throughput_of(const RunResult& run, const Figures& figures) {
  if (run.config.image || run.elapsed <= 0ns) {
    return std::nullopt;
  }
  return static_cast<double>(figures.acquisitions) / in_seconds(run.elapsed);
}

Digest digest_of(std::span<const RunResult* const> runs, std::optional<VmId> vm) {
  Digest digest;
  std::vector<double> throughputs;
  std::vector<double> fairnesses;
  std::vector<WaitTimes> waits;
  std::vector<LockTime> lock_times;
  const auto keep = [](auto& values, const auto& value) {
    if (value) {
      values.push_back(*value);
    }
  };
  for (const RunResult* run : runs) {
    if (vm && number(*vm) >= run->vms.size()) {
      continue;
    }
    const Figures& figures = vm ? run->vms[*vm] : run->total;
    keep(throughputs, throughput_of(*run, figures));
    keep(fairnesses, figures.fairness);
    keep(waits, figures.wait);
    keep(lock_times, figures.lock_time);
    digest.violations += figures.violations;
    digest.injected.holder += figures.injected.holder;
    digest.injected.waiter += figures.injected.waiter;
    digest.injected.outside += figures.injected.outside;
    digest.injected.missed += figures.injected.missed;
  }
  if (!throughputs.empty()) {
    digest.throughput = sample_of(throughputs);
  }
  digest.wait = typical_waits(waits);
  digest.fairness = mean_of(fairnesses);
  digest.steal = steal_share(runs, vm);
  digest.lock_time = shares_of(lock_times);
  return digest;
}

std::string contender_name(const Config& config) {
  return config.image ? config.image->path.filename().string() : config_field("lock").spell(config);
}

std::vector<ScenarioSummary> summarise(const Study& study) {
  std::vector<ScenarioSummary> scenarios;
  for (const Measurement& run : study.runs) {
    ScenarioSummary& scenario = find_or_add(scenarios, run.scenario);
    find_or_add(scenario.contenders, contender_name(run.result.config)).runs.push_back(&run.result);
  }
  for (ScenarioSummary& scenario : scenarios) {
    for (Contender& contender : scenario.contenders) {
      reduce(contender);
    }
    rank(scenario);
  }
  return scenarios;
}

}  // namespace pvlab
