#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine_choice.hpp"
#include "in_folder_of.hpp"
#include "interruption.hpp"
#include "lab/engines/run.hpp"
#include "lab/options/lock_spec.hpp"
#include "lab/options/rerun.hpp"
#include "lab/results/saved/documents.hpp"
#include "lab/runs/batch.hpp"
#include "lab/runs/noise.hpp"
#include "lab/runs/settle.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "lab/tools/sweep/lock_choice.hpp"
#include "lab/tools/sweep/sweep_store.hpp"
#include "saved_output.hpp"
#include "streams.hpp"
#include "sweep_progress.hpp"
#include "sweep_reuse.hpp"

namespace pvlab {
namespace {

namespace fs = std::filesystem;

constexpr const char* file_operand = "FILE.toml";
constexpr u32 most_jobs = 1024;
constexpr std::size_t most_failures_told = 10;

template <class Parse, class T>
T option_or(const TextOptions& options, const std::string& name, Parse parse, T usual) {
  const auto given = options.values.find(name);
  return given == options.values.end() ? usual
                                       : reading("--" + name, [&] { return parse(given->second); });
}

SweepPlan plan_from(const fs::path& path, const TextOptions& options) {
  const auto only_engine = option_or(
      options, "only-engine",
      [](std::string_view text) { return std::optional(parse_engine(text)); },
      std::optional<EngineKind>());
  SweepFile file = sweep_from_toml(read_toml(path, sweep_schema));
  choose_locks(file, fs::absolute(path).parent_path(), options);
  const InFolderOf folder(path);
  return plan_sweep(file, allowed_cpus(), fall_back_to_simulator, only_engine);
}

SweepLimits limits_of(const TextOptions& options) {
  const auto parse = [](std::string_view text) {
    return static_cast<u32>(parse_quantity(text, {Unit::count, 1, most_jobs}));
  };
  return {option_or(options, "jobs", parse, usable_cpu_count()),
          !options.values.contains("share-cpus")};
}

Resumption resumption_of(const TextOptions& options) {
  const bool restart = options.values.contains("restart");
  const bool forced = options.values.contains("force-resume");
  if (restart && forced) {
    throw InputError("--restart discards what --force-resume keeps. Give one of the two.");
  }
  return restart ? Resumption::restart : forced ? Resumption::forced : Resumption::careful;
}

// Where the JSON goes. Whatever else is written is made from it.
struct ResultsPlace {
  fs::path path;
  bool is_output = false;
};

ResultsPlace place_results(const TextOptions& options, const SavedOutput& output,
                           const SweepPlan& plan, Shard shard) {
  const auto given = options.values.find("output");
  const std::string named = given == options.values.end() ? "-" : given->second;
  std::error_code ignored;
  if (named == "-" || named.starts_with("/dev/std") || named.starts_with("/dev/fd/") ||
      fs::is_other(named, ignored)) {
    const std::string part =
        shard.count > 1 ? fmt::format("-{}of{}", shard.number, shard.count) : "";
    return {fmt::format("{}-{}{}.json", fs::path(options.values.at(file_operand)).stem().string(),
                        plan.id.substr(0, 8), part)};
  }
  if (output.is_json()) {
    return {named, true};
  }
  const fs::path results = named + ".json";
  if (fs::exists(named, ignored) && !fs::is_empty(named, ignored) &&
      !fs::exists(results, ignored)) {
    throw InputError(fmt::format(
        "{} is not this sweep's, and is left as it is. Choose another --output, or move it away.",
        in_quotes(named)));
  }
  return {results};
}

void list_runs(const SweepPlan& plan, Shard shard, const ReusedRuns& reused) {
  std::vector<std::size_t> indices = plan.runs_of(shard);
  std::erase_if(indices, [&](std::size_t index) { return reused.contains(index); });
  for (const std::size_t index : indices) {
    const Config config = plan.run(index).config;
    write_result(without_chosen_times(rerun_command(config), config) + "\n");
  }
  write_notice(fmt::format(
      "{}{}; the whole sweep has {} in {}\n", counted(indices.size(), "run"),
      reused.empty() ? "" : fmt::format(" to make and {} to reuse", reused.size()),
      counted(plan.runs.size(), "run"), counted(plan.points.back().cell_number + 1, "cell")));
}

// Before the simulations take their time. It is no error, since the rest can be made elsewhere.
void warn_of_missing_kvm(const SweepPlan& plan, Shard shard) {
  std::vector<std::size_t> indices = plan.runs_of(shard);
  std::erase_if(
      indices, [&](std::size_t index) { return plan.conditions(index).engine != EngineKind::kvm; });
  try {
    if (!indices.empty()) {
      require_kvm(plan.conditions(indices.front()).kvm_device);
    }
  } catch (const HostError&) {
    write_warning(fmt::format(
        "KVM cannot be used here for {}; `pvlab doctor` says why. --only-engine sim makes a sweep "
        "without them, and --reuse gives it the runs that this one has saved.",
        counted(indices.size(), "run")));
  }
}

Obstacles run_pending(const SweepPlan& plan, SweepStore& store, SweepLimits limits) {
  for (const std::size_t index : store.pending()) {
    build_own_locks(plan.conditions(index));
  }
  const std::size_t total = store.own_run_count();
  SweepProgressLine line(total - store.pending().size(), total);
  return run_sweep(plan, store.pending(),
                   {.run = run_until_settled,
                    .save = [&](std::string_view lines) { store.add(lines); },
                    .should_stop = was_interrupted,
                    .progress = [&](const SweepProgress& progress) { line.show(progress); }},
                   limits);
}

void announce(const SweepStore& store, const fs::path& results, std::size_t reused) {
  const std::string name = printable(results.string());
  const std::size_t total = store.own_run_count();
  const std::size_t done = total - store.pending().size();
  if (store.damaged_lines() > 0) {
    write_warning(fmt::format("the journal has {}. Any runs that they held are made again.",
                              counted(store.damaged_lines(), "damaged line")));
  }
  if (reused > 0) {
    write_notice(fmt::format("{} reused\n", counted(reused, "simulated run")));
  }
  write_notice(
      store.was_finished() ? fmt::format("{} has all {}; --restart measures them again\n", name,
                                         counted(total, "run"))
      : done > reused
          ? fmt::format("going on with {}: {} of {} runs done\n", name, done, total)
          : fmt::format("{} to make; results go to {}\n", counted(total - done, "run"), name));
}

// Returns how many points failed.
std::size_t tell_failures(const Report& report) {
  std::size_t count = 0;
  for (const ScenarioSummary& cell : report.scenarios) {
    for (const Contender& contender : cell.contenders) {
      const auto failed = std::ranges::find_if(
          contender.runs, [](const RunResult* run) { return is_failure(run->status); });
      if (failed != contender.runs.end() && ++count <= most_failures_told) {
        write_error(fmt::format("{}: {}: {}", cell.name, contender.name, (*failed)->failure));
      }
    }
  }
  if (count > most_failures_told) {
    write_error(fmt::format("{} more points failed.", count - most_failures_told));
  }
  return count;
}

std::vector<std::string> spell_obstacles(const Obstacles& obstacles) {
  std::vector<std::string> sentences;
  for (const auto& [reason, count] : obstacles) {
    sentences.push_back(fmt::format("{} could not be made: {}", counted(count, "run"), reason));
  }
  return sentences;
}

void save(SavedReport& batch, SweepStore& store, const OutputFile& file,
          std::span<const std::string> obstacles) {
  // So that a later report can say why the sweep is unfinished.
  for (const std::string& obstacle : obstacles) {
    batch.add_warning(obstacle);
  }
  for (const std::string& doubt :
       warnings_about(batch.report().scenarios, batch.saved().host.cpu_quota)) {
    batch.add_warning(doubt);
  }
  store.check_results_file();
  try {
    file.write(render_saved_json(batch));
  } catch (const HostError& error) {
    throw HostError(fmt::format(
        "{} The runs are safe in the journal, for the same command to finish.", error.what()));
  }
  if (!batch.saved().interrupted) {
    store.drop_journal();
  }
}

ExitStatus conclude(const SavedReport& batch, const SweepPlan& plan,
                    std::span<const std::string> obstacles) {
  for (const std::string& warning : batch.saved().warnings) {
    if (std::ranges::find(plan.warnings, warning) == plan.warnings.end() &&
        std::ranges::find(obstacles, warning) == obstacles.end()) {
      write_warning(warning);
    }
  }
  const bool failed = tell_failures(batch.report()) > 0;
  std::ranges::for_each(obstacles, write_error);
  if (batch.saved().interrupted) {
    write_notice(fmt::format("{} saved; the same command makes the rest\n",
                             counted(batch.saved().runs.size(), "run")));
    return was_interrupted() ? ExitStatus::interrupted : ExitStatus::host_lacks;
  }
  return failed ? ExitStatus::guest_failed : ExitStatus::success;
}

ExitStatus sweep(const TextOptions& options) {
  if (!options.values.contains(file_operand)) {
    throw InputError("name a sweep file. `pvlab sweep --help` shows one.");
  }
  const fs::path path = options.values.at(file_operand);
  const Shard shard = option_or(options, "shard", parse_shard, Shard{});
  const SweepLimits limits = limits_of(options);
  const SavedOutput output(options);
  const SweepPlan plan = plan_from(path, options);
  std::ranges::for_each(plan.warnings, write_warning);
  {
    const InFolderOf folder(path);
    warn_of_missing_kvm(plan, shard);
  }
  if (options.values.contains("reuse")) {
    if (options.values.contains("output")) {
      protect_reused_files(options, options.values.at("output"));
    }
    protect_reused_files(options, place_results(options, output, plan, shard).path);
  }
  ReusedRuns reused = read_reused_runs(options, path, plan, shard);
  if (options.values.contains("dry-run")) {
    list_runs(plan, shard, reused);
    return ExitStatus::success;
  }

  const ResultsPlace place = place_results(options, output, plan, shard);
  const OutputFile results(place.path);
  SweepStore store(place.path, plan, shard, resumption_of(options));
  announce(store, place.path, store.adopt(std::exchange(reused, {})));
  catch_interruptions();
  std::vector<std::string> obstacles;
  {
    const InFolderOf folder(path);
    obstacles = spell_obstacles(run_pending(plan, store, limits));
  }
  SavedReport batch(store.collect());
  if (!store.was_finished()) {
    save(batch, store, results, obstacles);
  }
  if (place.is_output) {
    output.tell_conclusion(batch);
  } else {
    output.write(batch);
  }
  return conclude(batch, plan, obstacles);
}

}  // namespace

Command sweep_command() {
  std::vector<CommandOption> options{
      {"lock", "SPEC[,SPEC...]", "Run these locks in place of the file's", FieldForm::list},
      {"add-lock", "SPEC[,SPEC...]", "Run these locks as well", FieldForm::list},
      {"only-engine", "sim|kvm|native", "Keep only the cells of this engine; by default all"},
      {"reuse", "FILE", "Take equal simulated runs from these results; may be repeated",
       FieldForm::repeated},
      {"shard", "K/N",
       "Make only the Kth of N parts; `pvlab report` merges them. By default all are made"},
      {"jobs", "N", "Simulations at once; by default one for each usable CPU"},
      {"dry-run", "", "Check the file, and print each run's command", FieldForm::flag},
      {"restart", "", "Discard the results of an earlier sweep in this place", FieldForm::flag},
      {"force-resume", "", "Keep those of another build, processor or kernel", FieldForm::flag},
      {"share-cpus", "", "Do not take turns at the host's CPUs with other sweeps",
       FieldForm::flag}};
  std::ranges::copy(Destination::options(Destination::Formats::all), std::back_inserter(options));
  option_named(options, "output").help =
      "Write the report here, and its results beside it. By default the report goes to standard "
      "output, and the results to FILE-ID.json";
  return {.name = "sweep",
          .summary = "Run every combination of a file's options, and go on after a stop",
          .epilogue = R"(The file's keys are the options of `pvlab run`, and a list is an axis:
  lock = ["tas", "ticket"]
  vcpus = [2, 4]
  duration = "200ms"
  repeat = 3
Each [[group]] table is a product of its own over those. Every run is saved as it ends, and the
same command goes on where it stopped.

Examples:
  pvlab sweep batch.toml --output batch.json
  pvlab sweep batch.toml --add-lock ./mine.hpp --reuse batch.json --output mine.json
  parallel pvlab sweep batch.toml --shard {}/3 --output part-{}.json ::: 1 2 3
)",
          .options = options,
          .operand = file_operand,
          .execute = sweep};
}

}  // namespace pvlab
