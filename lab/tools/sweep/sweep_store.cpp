#include "sweep_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lab/results/saved/checksum.hpp"
#include "lab/results/saved/documents.hpp"
#include "lab/results/saved/journal_line.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

namespace fs = std::filesystem;

SavedResults facts_of(const SweepPlan& plan, Shard shard) {
  return {.title = plan.title,
          .host = examine_host(),
          .sweep = SweepFacts{plan.id, build_id(), plan.runs.size(), shard.count, {shard.number}},
          .warnings = plan.warnings};
}

SavedResults parse_sweep(std::string_view bytes, const fs::path& path) {
  std::string cause = "It holds results that no sweep made.";
  try {
    if (SavedResults found = parse_results(bytes, path.string()); found.sweep) {
      return found;
    }
  } catch (const InputError& error) {
    cause = fmt::format("({})", error.what());
  }
  throw InputError(fmt::format(
      "{} is not this sweep's, and is left as it is. Choose another --output, or move it away. {}",
      in_quotes(path.string()), cause));
}

std::string warning_line(const std::string& warning) {
  return journal_line("warning", json_string(warning));
}

}  // namespace

// The version stays the same while someone works on a lock, and the program's bytes do not.
std::string build_id() {
  try {
    return checksum(read_results_bytes("/proc/self/exe"));
  } catch (const InputError&) {
    return std::string(pvlab_version());
  }
}

SweepStore::SweepStore(const fs::path& results, const SweepPlan& plan, Shard shard,
                       Resumption resumption)
    : results_(results),
      fresh_(facts_of(plan, shard)),
      own_runs_(plan.runs_of(shard)),
      journal_(journal_of(results)) {
  const std::optional<SavedResults> file = read_results_file();
  const std::optional<SavedResults> journal = read_journal();
  if (resumption == Resumption::restart) {
    whole_line_bytes_ = 0;
    if (file) {
      fs::resize_file(results_, 0);
    }
    resume({}, {}, resumption);
  } else {
    resume(file, journal, resumption);
  }
}

std::optional<SavedResults> SweepStore::read_results_file() const {
  if (std::error_code ignored; !fs::exists(results_, ignored) || fs::is_empty(results_, ignored)) {
    return std::nullopt;
  }
  return parse_sweep(read_results_bytes(results_), results_);
}

std::optional<SavedResults> SweepStore::read_journal() {
  const std::string bytes = read_results_bytes(journal_.path());
  whole_line_bytes_ = bytes.rfind('\n') + 1;
  const bool torn_in_first_line = whole_line_bytes_ == 0 && (bytes.starts_with(journal_mark) ||
                                                             journal_mark.starts_with(bytes));
  if (torn_in_first_line) {
    return std::nullopt;
  }
  SavedResults found = parse_sweep(
      whole_line_bytes_ == 0 ? bytes : std::string_view(bytes).substr(0, whole_line_bytes_),
      journal_.path());
  if (!bytes.starts_with(journal_mark)) {
    throw InputError(
        fmt::format("{} is no journal. Choose another --output, or move it away.", found.name));
  }
  damaged_lines_ = found.damaged_lines;
  return found;
}

void SweepStore::check_same_sweep(const SavedResults& found) const {
  const SweepFacts& theirs = found.sweep.value();
  const SweepFacts& ours = fresh_.sweep.value();
  if (theirs.id != ours.id) {
    throw InputError(
        fmt::format("{} holds a different sweep: the sweep file, the choice of locks or engine, a "
                    "profile, an own lock or this host's defaults have changed. Choose another "
                    "--output, or add --restart to discard it.",
                    found.name));
  }
  if (theirs.shard_count != ours.shard_count || theirs.shards != ours.shards) {
    throw InputError(fmt::format(
        "{} holds another part of this sweep. Give each shard its own --output.", found.name));
  }
}

std::optional<std::string> SweepStore::other_origin(const SavedResults& found) const {
  if (found.sweep->build != fresh_.sweep->build && !found.runs.empty()) {
    return another_build;
  }
  if (found.has_real_runs() &&
      (found.host.cpu_model != fresh_.host.cpu_model || found.host.kernel != fresh_.host.kernel)) {
    return "another processor or kernel";
  }
  return std::nullopt;
}

void SweepStore::resume(const std::optional<SavedResults>& file,
                        const std::optional<SavedResults>& journal, Resumption resumption) {
  std::string additions;
  std::set<u64> done;
  for (const std::optional<SavedResults>* found : {&journal, &file}) {
    if (!*found) {
      continue;
    }
    check_same_sweep(**found);
    if (const std::optional<std::string> origin = other_origin(**found)) {
      if (resumption != Resumption::forced) {
        throw InputError(fmt::format(
            "{} has runs from {}, which may measure differently. Add --restart to measure again, "
            "or --force-resume to keep them. `pvlab report` shows them.",
            (*found)->name, *origin));
      }
      additions += warning_line(fmt::format("some runs come from {}.", *origin));
    }
    for (const SavedRun& run : (*found)->runs) {
      if (done.insert(run.sweep_index.value()).second && found == &file) {
        additions += journal_line("run", run.entry);
      }
    }
  }
  std::ranges::copy_if(own_runs_, std::back_inserter(pending_),
                       [&](std::size_t index) { return !done.contains(index); });
  was_finished_ = file && pending_.empty() && file->runs.size() == done.size();
  if (was_finished_) {
    drop_journal();
    return;
  }
  if (journal && done.empty()) {
    whole_line_bytes_ = 0;  // its head may be another build's
  }
  journal_.cut_to(whole_line_bytes_);
  journal_.append((whole_line_bytes_ == 0 ? journal_line("head", sweep_head(fresh_)) : "") +
                  additions);
}

std::size_t SweepStore::adopt(const ReusedRuns& runs) {
  std::string lines;
  for (const std::size_t index : pending_) {
    if (const auto run = runs.find(index); run != runs.end()) {
      lines += run->second;
    }
  }
  if (!lines.empty()) {
    journal_.append(lines);
  }
  return std::erase_if(pending_, [&](std::size_t index) { return runs.contains(index); });
}

SavedResults SweepStore::collect() const {
  SavedResults results = read_results(was_finished_ ? results_ : journal_.path());
  std::ranges::stable_sort(results.runs, {}, &SavedRun::sweep_index);
  const auto same = [](const SavedRun& a, const SavedRun& b) {
    return a.sweep_index == b.sweep_index;
  };
  results.runs.erase(std::unique(results.runs.begin(), results.runs.end(), same),
                     results.runs.end());
  results.title = fresh_.title;
  results.interrupted = results.runs.size() < own_runs_.size();
  return results;
}

void SweepStore::check_results_file() const {
  if (const std::optional<SavedResults> file = read_results_file()) {
    check_same_sweep(*file);
  }
}

std::string journal_lines_for(const Measurement& run, std::size_t index) {
  std::string lines;
  for (const std::string& warning : run.result.warnings) {
    lines += warning_line(warning);
  }
  return lines + journal_line("run", sweep_entry(run, index));
}

}  // namespace pvlab
