#include "plan.hpp"

#include <fmt/core.h>

#include <array>

#include "lab/options/lock_spec.hpp"
#include "lab/options/preemption_spec.hpp"
#include "lab/options/programs.hpp"
#include "lab/options/selection.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

constexpr u32 comparison_repetitions = 3;
constexpr Nanos set_up_time = 30ms;
// Whole periods of the default preemption, and several turns of the default slice.
constexpr Nanos simulated_comparison_duration = 30ms;

std::string scenario_name(const Config& config) {
  const bool overcommitted = config.is_overcommitted();
  if (config.preemptions.empty()) {
    return overcommitted ? "overcommitted" : "dedicated";
  }
  const std::optional<ProbePoint> point = config.preemptions.front().probe_point();
  const std::string whom = config.preemptions.size() == 1 && point
                               ? name_of(config.preemptions.front().target) + "-"
                               : "";
  return (overcommitted ? "overcommitted, " : "") + whom + "preempted";
}

void add_warning(RunPlan& plan, const std::string& warning) {
  if (std::find(plan.warnings.begin(), plan.warnings.end(), warning) == plan.warnings.end()) {
    plan.warnings.push_back(warning);
  }
}

// Takes the rivals in turn, so that a slow spell on the host does not fall on one of them, and
// starts each round one further on, so that the same one is not always first.
void add_interleaved(RunPlan& plan, std::span<const Request> rivals) {
  for (const Request& rival : rivals) {
    for (const std::string& warning : rival.warnings) {
      add_warning(plan, warning);
    }
  }
  for (u32 repetition = 0; repetition < rivals.front().repetitions; ++repetition) {
    for (std::size_t turn = 0; turn < rivals.size(); ++turn) {
      Config config = rivals[(turn + repetition) % rivals.size()].config;
      config.seed += repetition;
      plan.runs.push_back({scenario_name(config), repetition, config});
    }
  }
}

std::vector<std::string> named_locks(std::string_view list) {
  std::vector<std::string> specs;
  for (const std::string_view typed : split_locks(list)) {
    const std::string spec = select_lock(typed).spec;
    if (std::find(specs.begin(), specs.end(), spec) != specs.end()) {
      throw InputError(
          fmt::format("{} is listed twice. Name it once, and raise --repeat for more runs.", spec));
    }
    specs.push_back(spec);
  }
  return specs;
}

// All but the control, `auto`, which would repeat another, and those that the options cannot apply
// to.
std::vector<std::string> default_locks(const Config& conditions, RunPlan& plan) {
  const bool needs_head =
      std::any_of(conditions.preemptions.begin(), conditions.preemptions.end(),
                  [](const PreemptionPlan& one) { return one.target == PreemptionTarget::head; });
  std::vector<std::string> locks;
  std::vector<std::string> headless;
  for (const CatalogueEntry& lock : lock_catalogue()) {
    if (lock.name != "broken" && lock.name != "auto") {
      const bool fits = !needs_head || has_queue_head({lock.name}, conditions);
      (fits ? locks : headless).push_back(lock.name);
    }
  }
  if (!headless.empty()) {
    add_warning(plan, fmt::format("left out for having no queue head: {}. `--preempt waiter` "
                                  "applies to every lock.",
                                  join(headless, ", ")));
  }
  return locks;
}

// The options resolved with the default lock, to learn what they say of everything else.
Config conditions_of(TextOptions options, std::span<const HostCpu> allowed_cpus) {
  options.values.erase("lock");
  return resolve(options, allowed_cpus).config;
}

// The option in which the rivals differ, and each one's value. An empty value leaves it out.
struct Rivalry {
  std::string option;
  std::vector<std::string> values;
};

void require_first_vm_to_vary(const Config& conditions) {
  if (measures(conditions, Subject::lock) &&
      !measures(conditions.programs.front(), Subject::lock)) {
    throw InputError(fmt::format(
        "compare varies the first VM's lock, and its workload {} has none. Swap --workload and "
        "--neighbour-workload.",
        conditions.programs.front().workload.name));
  }
}

Rivalry rivalry_of(const TextOptions& options, std::span<const HostCpu> allowed_cpus,
                   RunPlan& plan) {
  if (asks_for_neighbours(options)) {
    require_first_vm_to_vary(conditions_of(options, allowed_cpus));
  }
  if (const auto given = options.values.find("lock"); given != options.values.end()) {
    return {"lock", reading("--lock", [&] { return named_locks(given->second); })};
  }
  const Config conditions = conditions_of(options, allowed_cpus);
  if (measures(conditions, Subject::lock)) {
    return {"lock", default_locks(conditions, plan)};
  }
  if (!measures(conditions, Subject::ipi)) {
    throw InputError(fmt::format(
        "the workload {} has no lock and no IPIs to compare. Use `pvlab run` or `pvlab steal`.",
        spell_workloads(conditions)));
  }
  if (conditions.hidden.has(Feature::ipi) || conditions.hidden.has(Feature::hypervisor)) {
    throw InputError(
        "--hide leaves only emulated IPIs, and compare puts paravirtual ones beside them. Leave it "
        "out, or use `pvlab run`.");
  }
  const std::string hidden = config_field("hide").spell(conditions);
  return {"hide", {hidden, hidden.empty() ? "ipi" : hidden + ",ipi"}};
}

std::vector<TextOptions> scenarios_of(const TextOptions& options,
                                      std::span<const HostCpu> allowed_cpus, RunPlan& plan) {
  const auto given = [&](const char* name) { return options.values.contains(name); };
  if (given("vcpus") || given("vms") || given("preempt") || asks_for_neighbours(options)) {
    return {options};
  }
  const Config conditions = conditions_of(options, allowed_cpus);
  const std::size_t cpus = conditions.cpus.size();
  if (2 * cpus > most_vcpus(conditions.engine)) {
    throw InputError(fmt::format(
        "one VM cannot overcommit {} host CPUs twice. Use fewer, or set --vms and --vcpus.", cpus));
  }
  if (cpus == 1) {
    add_warning(plan,
                "with one host CPU, only the overcommitted scenario has any contention. "
                "Use two or more CPUs.");
  }
  const auto with_vcpus = [&](std::size_t vcpus) {
    TextOptions scenario = options;
    scenario.values["vcpus"] = std::to_string(vcpus);
    scenario.values.try_emplace("pcpus", std::to_string(cpus));
    return scenario;
  };
  std::vector<TextOptions> scenarios{with_vcpus(cpus), with_vcpus(2 * cpus)};
  if (cpus == 1 && measures(conditions, Subject::ipi)) {
    scenarios.erase(scenarios.begin());
  }
  if (config_field("preempt").applies_to(conditions) && measures(conditions, Subject::lock)) {
    scenarios.emplace_back(with_vcpus(cpus)).values["preempt"] = "holder:every=10ms:for=2ms";
  }
  return scenarios;
}

}  // namespace

RunPlan plan_run(const TextOptions& options, std::span<const HostCpu> allowed_cpus) {
  RunPlan plan;
  add_interleaved(plan, std::array{resolve(options, allowed_cpus)});
  return plan;
}

RunPlan plan_comparison(TextOptions options, std::span<const HostCpu> allowed_cpus) {
  RunPlan plan;
  options.values.try_emplace("repeat", std::to_string(comparison_repetitions));
  const Rivalry rivalry = rivalry_of(options, allowed_cpus, plan);
  std::vector<TextOptions> scenarios = scenarios_of(options, allowed_cpus, plan);
  // Asking for more repetitions is asking to wait longer, so they do not shorten the runs.
  const Nanos duration =
      asks_for_simulator(options)
          ? simulated_comparison_duration
          : default_comparison_duration(scenarios.size() * rivalry.values.size() *
                                        comparison_repetitions);

  for (TextOptions& scenario : scenarios) {
    const bool chooses_duration =
        scenario.values.try_emplace("duration", spell_time(duration)).second;
    std::vector<Request> rivals;
    for (const std::string& value : rivalry.values) {
      if (!value.empty()) {
        scenario.values[rivalry.option] = value;
      }
      rivals.emplace_back(resolve(scenario, allowed_cpus)).config.chooses_duration =
          chooses_duration;
    }
    add_interleaved(plan, rivals);
  }
  return plan;
}

Nanos default_comparison_duration(std::size_t run_count) {
  const Nanos share = Nanos{12s} / static_cast<i64>(run_count) - set_up_time - Config{}.warm_up;
  // Whole periods of the default preemption, so that it takes the same share of every run.
  return std::clamp<Nanos>(share - share % 10ms, 50ms, 200ms);
}

Nanos expected_length(const Config& config) {
  return config.image ? 0ns : set_up_time + config.warm_up + config.duration;
}

}  // namespace pvlab
