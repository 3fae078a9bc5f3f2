#include "reuse.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lab/options/machines.hpp"
#include "lab/options/rerun.hpp"
#include "lab/results/saved/journal_line.hpp"
#include "lab/results/saved/json_view.hpp"
#include "lab/results/saved/saved_run.hpp"
#include "lab/text/spec.hpp"

namespace pvlab {
namespace {

// The command has every option, the seed and each own lock's digest, but only a profile's name.
struct RunIdentity {
  std::string command;
  std::string machine_values;

  auto operator<=>(const RunIdentity&) const = default;
};

RunIdentity identity_of(const Config& config) {
  return {without_chosen_times(rerun_command(config), config),
          spell_machine_values(*config.machine)};
}

RunIdentity identity_of(const JsonView& entry, const Config& config) {
  return {without_chosen_times(entry["command"].text(), config),
          entry["config"]["machine_values"].text()};
}

void check_build(const SavedResults& earlier, const std::string& build) {
  if (!earlier.sweep) {
    throw InputError(fmt::format(
        "{} is not from a sweep, so it does not say which build made it. Give a file that `pvlab "
        "sweep` wrote.",
        earlier.name));
  }
  if (earlier.sweep->build != build || earlier.mixes_builds()) {
    throw InputError(fmt::format(
        "{} has runs from another build of pvlab, whose locks or simulator may differ. "
        "Make it again with this one, by adding --restart to its sweep, or leave it out.",
        earlier.name));
  }
}

// Only its place in a sweep differs from one that is made now, and where its locks' files are.
std::string lines_for(Json entry, const PlannedRun& planned, std::size_t index) {
  std::string lines;
  for (const JsonView& warning : JsonView(entry)[run_warnings_key].items()) {
    lines += journal_line("warning", one_line(warning.text()));
  }
  entry["scenario"] = planned.scenario;
  entry["repetition"] = planned.repetition;
  entry[sweep_index_key] = index;
  for (const VmId vm : planned.config.programs.ids()) {
    if (number(vm) < entry["vms"].size()) {
      entry["vms"][number(vm)]["lock_file"] = lock_file_entry(planned.config, vm);
    }
  }
  return lines + journal_line("run", one_line(entry));
}

}  // namespace

ReusedRuns reusable_runs(const SweepPlan& plan, Shard shard, const SavedResults& earlier,
                         const std::string& build) {
  check_build(earlier, build);
  // Groups that overlap ask for one run twice.
  std::multimap<RunIdentity, std::size_t> wanted;
  for (const std::size_t index : plan.runs_of(shard)) {
    if (plan.is_simulated(index)) {
      wanted.emplace(identity_of(plan.run(index).config), index);
    }
  }
  ReusedRuns reused;
  reading(earlier.name, [&] {
    for (const SavedRun& run : earlier.runs) {
      if (run.measurement.result.status == RunStatus::interrupted) {
        continue;
      }
      const Json entry = Json::parse(run.entry);
      const auto [first, last] =
          wanted.equal_range(identity_of(JsonView(entry), run.measurement.result.config));
      for (auto match = first; match != last; ++match) {
        reused.try_emplace(match->second, lines_for(entry, plan.run(match->second), match->second));
      }
    }
  });
  return reused;
}

}  // namespace pvlab
