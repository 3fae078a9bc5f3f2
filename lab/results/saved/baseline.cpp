#include "baseline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "lab/results/report/mail.hpp"
#include "lab/runs/noise.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

using RowKey = std::pair<std::string, Conditions>;

constexpr std::array time_conditions{"warm_up_ns", "duration_ns"};

// A change to a machine's profile is one of the things that a baseline should show.
RowKey key_of(const SavedReport& stored, const Contender& contender) {
  Conditions conditions = stored.conditions_of(contender);
  conditions.erase("machine_values");
  return {contender.name, conditions};
}

// A time that pvlab chose pairs with any other.
bool times_match(const RowKey& before, const RowKey& now) {
  return std::ranges::all_of(time_conditions, [&](const char* key) {
    const auto value = [&](const RowKey& row) {
      const auto found = row.second.find(key);
      return found == row.second.end() ? "" : found->second;
    };
    return value(before) == value(now) || value(before) == chosen_time_condition ||
           value(now) == chosen_time_condition;
  });
}

RowKey without_times(RowKey key) {
  for (const char* time : time_conditions) {
    key.second.erase(time);
  }
  return key;
}

std::string note_on_method(const Contender& old, const Contender& current, bool same_times) {
  if (old.is_unsettled() || current.is_unsettled()) {
    return "some runs had not settled";
  }
  if (old.digest.states || current.digest.states) {
    return "the runs of one side fell into two states";
  }
  if (old.settling.has_value() != current.settling.has_value() && old.status == current.status) {
    return "the method differs: one side is from a release that did not wait for runs to settle";
  }
  return same_times ? "" : "the method differs: pvlab chose the times of only one side";
}

u64 first_seed(const Contender& contender) { return contender.runs.front()->config.seed; }

bool exceeds_noise(const Sample& before, const Sample& now) {
  // Either may be too uncertain to be a denominator.
  const auto excludes_one = [](const std::optional<Ratio>& ratio) {
    return ratio && ratio->interval && (ratio->interval->low > 1 || ratio->interval->high < 1);
  };
  return excludes_one(ratio_of(now, before)) || excludes_one(ratio_of(before, now));
}

ChangeKind judge(const Contender& old, const Contender& current, const Change& change,
                 double threshold) {
  if (is_failure(old.status) != is_failure(current.status)) {
    return is_failure(current.status) ? ChangeKind::broke : ChangeKind::mended;
  }
  if (!old.can_be_ranked() || !current.can_be_ranked() || old.digest.states ||
      current.digest.states || !change.before || !change.now || was_starved(old) ||
      was_starved(current)) {
    return ChangeKind::unjudged;
  }
  const Sample& before = *change.before;
  const Sample& now = *change.now;
  const bool repeated = before.deviation && now.deviation;
  const bool exact =
      change.simulated && before.count == now.count && first_seed(old) == first_seed(current);
  if (!repeated && !exact) {
    return ChangeKind::unjudged;
  }
  if (std::abs(now.mean - before.mean) <= threshold * before.mean) {
    return ChangeKind::same;
  }
  if (repeated && !exceeds_noise(before, now)) {
    // Noise that can hide a factor of two shows nothing to be the same.
    const bool is_far = std::max(now.mean, before.mean) > 2 * std::min(now.mean, before.mean);
    return is_far ? ChangeKind::unjudged : ChangeKind::same;
  }
  return now.mean > before.mean ? ChangeKind::faster : ChangeKind::slower;
}

Change row_of(const ScenarioSummary& scenario, const Contender& contender, ChangeKind kind) {
  Change change{.scenario = scenario.name,
                .name = contender.name,
                .simulated = scenario.config().engine == EngineKind::sim,
                .kind = kind};
  (kind == ChangeKind::removed ? change.before : change.now) = contender.digest.rate();
  return change;
}

std::vector<Cell> cells_of(const Change& change) {
  std::vector<Cell> cells{{printable(change.name)}};
  for (const std::optional<Sample>& sample : {change.before, change.now}) {
    std::ranges::copy(mean_and_deviation(sample), std::back_inserter(cells));
  }
  cells.push_back({show_if(change.ratio, [](const Ratio& ratio) {
    return fmt::format("{:+.1f}%", 100 * (ratio.value - 1));
  })});
  const ChangeKind kind = change.kind;
  const Tone tone = kind == ChangeKind::slower || kind == ChangeKind::broke    ? Tone::bad
                    : kind == ChangeKind::faster || kind == ChangeKind::mended ? Tone::good
                                                                               : Tone::faint;
  cells.push_back({kind == ChangeKind::same ? "" : name_of(kind), tone});
  return cells;
}

std::string tally_of(std::span<const Change> changes) {
  std::map<ChangeKind, u64> counts;
  for (const Change& change : changes) {
    ++counts[change.kind];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, name_of(kind)));
  }
  return join(parts, ", ");
}

}  // namespace

std::string name_of(ChangeKind kind) {
  constexpr std::array names{"same",   "faster",   "slower", "broke",
                             "mended", "unjudged", "added",  "removed"};
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<Change> changes_between(const SavedReport& baseline, const SavedReport& stored,
                                    double threshold) {
  // Cells that differ only in their seed have one key.
  std::map<RowKey, std::map<u64, const Contender*>> old_rows;
  for (const ScenarioSummary& scenario : baseline.report().scenarios) {
    for (const Contender& contender : scenario.contenders) {
      old_rows[key_of(baseline, contender)].emplace(first_seed(contender), &contender);
    }
  }
  std::multimap<RowKey, RowKey> old_keys;
  for (const auto& [key, by_seed] : old_rows) {
    old_keys.emplace(without_times(key), key);
  }
  const auto partner_of = [&](const RowKey& key) {
    auto found = old_rows.find(key);
    for (auto [old, end] = old_keys.equal_range(without_times(key));
         found == old_rows.end() && old != end; ++old) {
      found = times_match(old->second, key) ? old_rows.find(old->second) : found;
    }
    return found;
  };
  std::vector<Change> changes;
  std::set<RowKey> paired;
  for (const ScenarioSummary& scenario : stored.report().scenarios) {
    for (const Contender& contender : scenario.contenders) {
      Change& change = changes.emplace_back(row_of(scenario, contender, ChangeKind::added));
      const RowKey key = key_of(stored, contender);
      if (const auto found = partner_of(key); found != old_rows.end()) {
        const auto& by_seed = found->second;
        const auto same_seed = by_seed.find(first_seed(contender));
        const Contender& old = *(same_seed == by_seed.end() ? by_seed.begin() : same_seed)->second;
        paired.insert(found->first);
        change.before = old.digest.rate();
        if (change.before && change.now) {
          change.ratio = ratio_of(*change.now, *change.before);
        }
        change.kind = judge(old, contender, change, threshold);
        change.note = note_on_method(old, contender, found->first == key);
      }
    }
  }
  for (const ScenarioSummary& scenario : baseline.report().scenarios) {
    for (const Contender& contender : scenario.contenders) {
      if (!paired.contains(key_of(baseline, contender))) {
        changes.push_back(row_of(scenario, contender, ChangeKind::removed));
      }
    }
  }
  return changes;
}

std::string render_changes(std::span<const Change> changes, double threshold, Colour colour) {
  std::string text;
  for (auto row = changes.begin(); row != changes.end();) {
    const Change& first = *row;
    Grid grid("lock");
    grid.add_group("baseline", {"mean", "sd"});
    grid.add_group("now", {"mean", "sd"});
    grid.add_group("", {"change"});
    grid.add_group("", {""}, Grid::Align::left);
    std::map<std::string, std::vector<std::string>> names_by_note;
    for (; row != changes.end() && row->scenario == first.scenario; ++row) {
      grid.add_row(cells_of(*row));
      names_by_note[row->note].push_back(printable(row->name));
    }
    names_by_note.erase("");
    text += mail_paragraph(first.scenario + (first.simulated ? " (simulated)" : "")) +
            grid.render(colour, mail_width);
    for (const auto& [note, names] : names_by_note) {
      text += mail_paragraph(fmt::format("For {}, {}.", join(names, ", "), note));
    }
    text += "\n";
  }
  return text + mail_paragraph(fmt::format(
                    "Against the baseline: {}. Means are acquisitions or IPI rounds a second. A "
                    "change is marked if it is over {:g}% and beyond the noise (95% confidence).",
                    tally_of(changes), 100 * threshold));
}

}  // namespace pvlab
