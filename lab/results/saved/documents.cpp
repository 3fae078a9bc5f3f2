#include "documents.hpp"

#include "json_view.hpp"
#include "lab/results/report/csv.hpp"
#include "lab/results/report/json_figure.hpp"
#include "lab/runs/standings.hpp"
#include "saved_run.hpp"

namespace pvlab {
namespace {

Json sample_entry(const std::optional<Sample>& sample) {
  Json entry;
  entry["mean"] = figure(sample, &Sample::mean);
  entry["deviation"] = figure(sample, &Sample::deviation);
  entry["repetitions"] = figure(sample, &Sample::count);
  return entry;
}

Json change_entry(const Change& change) {
  const std::optional<Bounds> interval = change.ratio.value_or(Ratio{}).interval;
  Json entry;
  entry["scenario"] = change.scenario;
  entry["name"] = change.name;
  entry["simulated"] = change.simulated;
  entry["change"] = name_of(change.kind);
  entry["baseline"] = sample_entry(change.before);
  entry["now"] = sample_entry(change.now);
  entry["ratio"]["value"] = figure(change.ratio, &Ratio::value);
  entry["ratio"]["low"] = figure(interval, &Bounds::low);
  entry["ratio"]["high"] = figure(interval, &Bounds::high);
  entry["note"] = change.note.empty() ? Json() : Json(change.note);
  return entry;
}

Json standing_entry(CellKind kind, const Standing& standing) {
  Json entry;
  entry["over"] = name_of(kind);
  entry["lock"] = standing.lock;
  entry["cells"] = standing.cells;
  entry["won"] = standing.won;
  entry["failed"] = standing.failed;
  entry["ratio_to_best_other"] = figure(standing.to_best_other);
  entry["worst_cell"] = figure(standing.worst, &NamedRatio::name);
  entry["worst_ratio"] = figure(standing.worst, &NamedRatio::value);
  entry["best_rival"] = figure(standing.best_rival, &NamedRatio::name);
  entry["ratio_to_best_rival"] = figure(standing.best_rival, &NamedRatio::value);
  return entry;
}

// The saved keys, with those that follow from the runs worked out anew.
Json head_of(const SavedResults& saved, std::span<const ScenarioSummary> scenarios) {
  const Json fresh = Json::parse(render_json({.host = saved.host,
                                              .scenarios = scenarios,
                                              .warnings = saved.warnings,
                                              .interrupted = saved.interrupted}));
  Json head = Json::parse(saved.head);
  for (const auto& item : fresh.items()) {
    if (item.key() != "runs" && !(item.key() == "host" && head.contains("host"))) {
      head[item.key()] = item.value();
    }
  }
  head.erase("changes");
  if (const std::optional<SweepFacts>& sweep = saved.sweep) {
    head["title"] = saved.title;
    Json& facts = head["sweep"];
    facts["id"] = sweep->id;
    facts["build"] = sweep->build;
    facts["run_count"] = sweep->run_count;
    facts["shard_count"] = sweep->shard_count;
    facts["shards"] = sweep->shards;
    head["standings"] = Json::array();
    for (const Standings& standings : standings_of(scenarios)) {
      for (const Standing& standing : standings.locks) {
        head["standings"].push_back(standing_entry(standings.over, standing));
      }
    }
  }
  return head;
}

}  // namespace

std::string sweep_head(const SavedResults& sweep) { return one_line(head_of(sweep, {})); }

std::string sweep_entry(const Measurement& run, u64 sweep_index) {
  Json entry = run_entry(run);
  entry[sweep_index_key] = sweep_index;
  // They must go with the run into any sweep that reuses it.
  if (!run.result.warnings.empty()) {
    entry[run_warnings_key] = run.result.warnings;
  }
  return one_line(entry);
}

std::string json_string(const std::string& text) { return one_line(text); }

std::string render_saved_json(const SavedReport& stored, std::span<const Change> changes) {
  Json head = head_of(stored.saved(), stored.report().scenarios);
  for (const Change& change : changes) {
    head["changes"].push_back(change_entry(change));
  }
  // A run stays the line that it was saved as: parsing them all would take far more memory.
  std::string text = json_text(head);
  text.erase(text.rfind("\n}"));
  text += ",\n  \"runs\": [";
  const char* separator = "\n    ";
  for (const SavedRun& run : stored.saved().runs) {
    text.append(std::exchange(separator, ",\n    ")).append(run.entry);
  }
  text += "\n  ]\n}\n";
  return text;
}

std::string render_saved_csv(const SavedReport& stored) {
  const Report report = stored.report();
  CsvTable table;
  for (std::size_t i = 0; i < report.runs.size(); ++i) {
    table.add_run(Json::parse(stored.saved().runs[i].entry), report.runs[i].result);
  }
  return report.runs.empty() ? render_csv(report) : table.render();
}

std::string render_changes_csv(std::span<const Change> changes) {
  CsvTable table;
  for (const Change& change : changes) {
    table.add_row(change_entry(change));
  }
  return table.render();
}

}  // namespace pvlab
