#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "lab/results/saved/journal_line.hpp"
#include "lab/results/saved/merge.hpp"
#include "lab/text/names.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"
#include "lab/text/used_files.hpp"
#include "saved_output.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

constexpr double default_threshold = 0.05;

enum class FailOn : u8 { never, regression, change };

struct Judgement {
  double threshold = default_threshold;
  FailOn fail_on = FailOn::never;
};

double parse_share(std::string_view typed) {
  const std::string_view text =
      trim(typed.substr(0, typed.size() - (typed.ends_with('%') ? 1 : 0)));
  double percent = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, percent).ptr != end || !(percent >= 0 && percent < 100)) {
    throw InputError(
        fmt::format("--threshold: {} is no percentage from 0 to below 100. Write one such as 2.5%.",
                    in_quotes(typed)));
  }
  return percent / 100;
}

Judgement judgement_of(const TextOptions& options) {
  const auto& values = options.values;
  Judgement judgement;
  for (const char* name : {"threshold", "fail-on"}) {
    if (values.contains(name) && !values.contains("baseline")) {
      throw InputError(
          fmt::format("--{} needs --baseline OLD.json. Add that, or leave it out.", name));
    }
  }
  if (values.contains("threshold")) {
    judgement.threshold = parse_share(values.at("threshold"));
  }
  if (values.contains("fail-on")) {
    const std::vector<std::string> names{"never", "regression", "change"};
    judgement.fail_on = static_cast<FailOn>(
        reading("--fail-on", [&] { return index_of_name(values.at("fail-on"), names, "value"); }));
  }
  return judgement;
}

MergedResults load(std::span<const std::string> files) {
  std::vector<SavedResults> parts;
  for (const std::string& file : files) {
    note_input(file == "-" ? "/dev/stdin" : file);
    note_input(journal_of(file));
    const SavedResults& part = parts.emplace_back(read_latest_results(file));
    if (part.damaged_lines > 0) {
      write_warning(fmt::format("{} has {}. Its sweep makes those runs again.", part.name,
                                counted(part.damaged_lines, "damaged line")));
    }
  }
  MergedResults merged = merge_results(std::move(parts));
  std::ranges::for_each(merged.doubled, write_warning);
  return merged;
}

ExitStatus verdict_on(std::span<const Change> changes, FailOn fail_on) {
  const auto count = [&](ChangeKind kind) {
    return static_cast<u64>(std::ranges::count(changes, kind, &Change::kind));
  };
  const u64 worse = count(ChangeKind::slower) + count(ChangeKind::broke);
  const u64 better = count(ChangeKind::faster) + count(ChangeKind::mended);
  const u64 failing =
      fail_on == FailOn::never ? 0 : worse + (fail_on == FailOn::change ? better : 0);
  if (failing > 0) {
    write_error(fmt::format("{} against the baseline.",
                            counted(failing, fail_on == FailOn::change ? "change" : "regression")));
    return ExitStatus::guest_failed;
  }
  // A check that compared nothing must not pass.
  if (worse + better + count(ChangeKind::same) == 0) {
    const char* cause =
        "nothing could be judged against the baseline. Both need the same locks under the same "
        "options, and real runs need --repeat 2 or more.";
    if (fail_on != FailOn::never) {
      throw InputError(cause);
    }
    write_warning(cause);
  }
  return ExitStatus::success;
}

ExitStatus compare_with_baseline(const SavedReport& stored, const TextOptions& options,
                                 Judgement judgement, const SavedOutput& output) {
  MergedResults merged = load({&options.values.at("baseline"), 1});
  if (!merged.missing.empty()) {
    write_warning("the baseline is incomplete: " + join(merged.missing, " "));
  }
  if (merged.results.has_real_runs() &&
      merged.results.host.cpu_model != stored.saved().host.cpu_model) {
    write_warning("the baseline was measured on another processor, which may explain any change.");
  }
  const SavedReport baseline(std::move(merged.results));
  const std::vector<Change> changes = changes_between(baseline, stored, judgement.threshold);
  output.write_changes(stored, changes, judgement.threshold);
  return verdict_on(changes, judgement.fail_on);
}

ExitStatus report(const TextOptions& options) {
  if (options.files.empty()) {
    throw InputError("name the results to report, as in `pvlab report results.json`.");
  }
  if (options.values.contains("cells") && options.values.contains("baseline")) {
    throw InputError("--cells and --baseline are different reports. Give one of the two.");
  }
  const Judgement judgement = judgement_of(options);
  const SavedOutput output(options);
  MergedResults merged = load(options.files);
  const SavedReport stored(std::move(merged.results));
  ExitStatus status = ExitStatus::success;
  if (options.values.contains("baseline")) {
    status = compare_with_baseline(stored, options, judgement, output);
  } else if (options.values.contains("cells")) {
    output.write_cells(stored, options.values.at("cells"));
  } else {
    output.write(stored);
  }
  std::ranges::for_each(stored.saved().warnings, write_warning);
  std::ranges::for_each(merged.missing, write_warning);
  if (!merged.missing.empty() && !options.values.contains("partial")) {
    throw InputError("the report is of only part of the sweep. Run the rest, or add --partial.");
  }
  return status;
}

}  // namespace

Command report_command() {
  std::vector<CommandOption> options = Destination::options(Destination::Formats::all);
  option_named(options, "reference").help +=
      ".\nWith --cells, what a neighbour is compared beside; by default the best other lock";
  options.insert(
      options.end(),
      {{"cells", "LOCK", "Show this lock in each cell, against the best other lock"},
       {"partial", "", "Succeed although part of a sweep is missing", FieldForm::flag},
       {"baseline", "FILE", "Show what has changed since these results"},
       {"threshold", "PERCENT", "The least change to mark; by default 5%"},
       {"fail-on", "regression|change", "Exit with status 1 if one is marked; by default never"}});
  return {
      .name = "report",
      .summary = "Show, merge or compare saved results",
      .epilogue =
          R"(A FILE is the JSON of run, compare or sweep, or a sweep's journal; - is standard input.

Examples:
  pvlab report results.json --format mail --reference qspinlock
  pvlab report results.json --cells steady
  pvlab report part-*.json --output whole.json
  pvlab report new.json --baseline old.json --fail-on regression
)",
      .options = options,
      .execute = report,
      .takes_files = true};
}

}  // namespace pvlab
