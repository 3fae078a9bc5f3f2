#include "merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lab/runs/summary.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

std::string processor_of(const SavedResults& part) {
  return part.host.cpu_model.value_or(part.host.architecture);
}

void check_same_sweep(const SavedResults& first, const SavedResults& part) {
  const auto id = [](const SavedResults& one) { return one.sweep ? one.sweep->id : ""; };
  if (id(first) != id(part)) {
    throw InputError(
        fmt::format("{} and {} are of different studies, and are not mixed. Report each by itself, "
                    "or compare them with --baseline.",
                    first.name, part.name));
  }
}

// A sweep keeps the real runs that it compares on one host, so its parts may come from several.
void check_origins(const std::vector<SavedResults>& parts, SavedResults& whole) {
  const auto real = std::ranges::find_if(parts, &SavedResults::has_real_runs);
  for (const SavedResults& part : parts) {
    if (part.has_real_runs() && processor_of(part) != processor_of(*real)) {
      const std::string cause = fmt::format("real runs come from both {} and {}.",
                                            processor_of(*real), processor_of(part));
      if (!part.sweep) {
        throw InputError(fmt::format("{} and {}: {} Compare them with --baseline.", real->name,
                                     part.name, cause));
      }
      whole.add_warning(cause + " Compare locks only within a cell.");
    }
    if (part.sweep && part.sweep->build != parts.front().sweep->build) {
      whole.add_warning(
          fmt::format("the parts were made by {}. If a lock or the simulator changed between them, "
                      "run them again with one.",
                      different_builds));
    }
  }
  const SavedResults& leader = real == parts.end() ? parts.front() : *real;
  whole.head = leader.head;
  whole.host = leader.host;
  whole.version = leader.version;
}

// Such as "2, 5-7".
std::string shards_missing(const std::set<u32>& present, u32 count) {
  std::vector<std::string> ranges;
  for (u32 first = 1; first <= count; ++first) {
    if (!present.contains(first)) {
      const auto next = present.upper_bound(first);
      const u32 last = next == present.end() ? count : *next - 1;
      ranges.push_back(last == first ? fmt::format("{}/{}", first, count)
                                     : fmt::format("{0}/{2} to {1}/{2}", first, last, count));
      first = last;
    }
  }
  return join(ranges, ", ");
}

void account_for_shards(const std::vector<SavedResults>& parts, MergedResults& merged) {
  SavedResults& whole = merged.results;
  SweepFacts& sweep = whole.sweep.value();
  std::set<u32> present;
  for (const SavedResults& part : parts) {
    present.insert(part.sweep->shards.begin(), part.sweep->shards.end());
    sweep.shard_count = part.sweep->shard_count == sweep.shard_count ? sweep.shard_count : 1;
  }
  present = sweep.shard_count == 1 ? std::set<u32>{1} : present;
  sweep.shards.assign(present.begin(), present.end());
  if (const std::string absent = shards_missing(present, sweep.shard_count);
      whole.runs.size() < sweep.run_count) {
    if (!absent.empty()) {
      merged.missing.push_back(fmt::format("missing: shard {}.", absent));
    }
    for (const SavedResults& part : parts) {
      if (part.interrupted) {
        merged.missing.push_back(fmt::format("unfinished: {}.", part.name));
      }
    }
    merged.missing.push_back(fmt::format("missing: {} of the sweep's {}.",
                                         sweep.run_count - whole.runs.size(),
                                         counted(sweep.run_count, "run")));
  }
  whole.interrupted = whole.interrupted && !merged.missing.empty();
}

// Rivals in IPIs differ in what is hidden from them.
Conditions shared_conditions(const SavedRun& run) {
  Conditions conditions = run.conditions;
  if (!has_lock(run.measurement.result.config) && ipis_of(run.measurement.result)) {
    std::vector<std::string> hidden;
    for (const std::string_view feature : split(conditions["hide"], ',')) {
      if (feature != "ipi") {
        hidden.emplace_back(feature);
      }
    }
    conditions["hide"] = join(hidden, ",");
  }
  return conditions;
}

// Two runs may both be "dedicated", and yet be no repetitions of each other.
void split_scenarios(std::vector<SavedRun>& runs) {
  std::map<std::string, std::map<Conditions, std::string>> names;
  for (const SavedRun& run : runs) {
    names[run.measurement.scenario].try_emplace(shared_conditions(run));
  }
  for (auto& [scenario, variants] : names) {
    std::size_t ordinal = 0;
    for (auto& [conditions, name] : variants) {
      name = variants.size() == 1 ? scenario : fmt::format("{} ({})", scenario, ++ordinal);
    }
  }
  for (SavedRun& run : runs) {
    run.measurement.scenario = names[run.measurement.scenario][shared_conditions(run)];
  }
}

// A simulation gives the same figures for the same seed, so a second one is no repetition. A real
// run is known by its timings.
std::string identity_of(const SavedRun& run, const SavedResults& part) {
  if (part.sweep) {
    return std::to_string(run.sweep_index.value());
  }
  const RunResult& result = run.measurement.result;
  std::string identity = fmt::format("{} {} {}", contender_name(result.config), result.config.seed,
                                     result.elapsed.count());
  for (const auto& [key, value] : run.conditions) {
    identity += fmt::format(" {}={}", key, value);
  }
  if (result.config.engine == EngineKind::sim) {
    return identity + config_field("cpu-list").spell(result.config);
  }
  for (const VcpuResult& vcpu : result.vcpus) {
    identity += fmt::format(" {} {}", vcpu.times.run.count(), vcpu.longest_wait.count());
  }
  return fmt::format("{} {}", identity, result.total.acquisitions);
}

void take_runs(std::vector<SavedResults>& parts, MergedResults& merged) {
  std::map<std::string, std::pair<std::size_t, u64>> first_in;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    std::map<std::size_t, u64> repeated_from;
    for (SavedRun& run : parts[i].runs) {
      const u64 acquisitions = run.measurement.result.total.acquisitions;
      const auto [earlier, is_new] =
          first_in.try_emplace(identity_of(run, parts[i]), i, acquisitions);
      const auto [first_part, first_acquisitions] = earlier->second;
      if (!parts[i].sweep && acquisitions != first_acquisitions) {
        throw InputError(fmt::format(
            "{} and {} give different figures for one simulated run, so pvlab or the lock changed "
            "between them. Compare them with --baseline.",
            parts[first_part].name, parts[i].name));
      }
      if (is_new) {
        merged.results.runs.push_back(std::move(run));
      } else {
        ++repeated_from[first_part];
      }
    }
    const std::optional<SweepFacts>& sweep = parts[i].sweep;
    const std::string shard =
        sweep && sweep->shard_count > 1 && sweep->shards.size() == 1
            ? fmt::format(" (shard {}/{})", sweep->shards.front(), sweep->shard_count)
            : "";
    for (const auto& [earlier, count] : repeated_from) {
      merged.doubled.push_back(fmt::format("doubled: {}{} repeats {} of {}. Only the first counts.",
                                           parts[i].name, shard, counted(count, "run"),
                                           parts[earlier].name));
    }
    parts[i].runs = std::vector<SavedRun>();
  }
}

}  // namespace

MergedResults merge_results(std::vector<SavedResults> parts) {
  const SavedResults& first = parts.at(0);
  MergedResults merged{{.name = first.name, .title = first.title, .sweep = first.sweep}};
  SavedResults& whole = merged.results;
  std::set<std::string> warned;
  for (const SavedResults& part : parts) {
    check_same_sweep(first, part);
    whole.interrupted = whole.interrupted || part.interrupted;
    for (const std::string& warning : part.warnings) {
      if (warned.insert(warning).second) {
        whole.warnings.push_back(warning);
      }
    }
  }
  check_origins(parts, whole);
  take_runs(parts, merged);
  if (whole.sweep) {
    std::ranges::sort(whole.runs, {}, &SavedRun::sweep_index);
    account_for_shards(parts, merged);
  } else {
    split_scenarios(whole.runs);
  }
  return merged;
}

}  // namespace pvlab
