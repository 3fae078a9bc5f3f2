#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"

namespace pvlab::check {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array blind_spots{
    "more CPUs, acquisitions or disturbances than these, except by chance",
    "loads that pass loads and stores that pass stores, unless plain data races as a result",
    "counters that wrap", "starvation, fairness and speed", "what a compiler makes of the code"};

struct Tally {
  const char* key;
  const char* words;
  u64 Reached::*count;
};
constexpr std::array tallies{
    Tally{"preemptions", "preemptions", &Reached::preemptions},
    Tally{"delayed_stores", "delayed stores", &Reached::delayed_stores},
    Tally{"interrupts", "injected interrupts", &Reached::interrupts},
    Tally{"time_outs", "time-outs", &Reached::time_outs},
    Tally{"halts", "halts", &Reached::halts},
    Tally{"spurious_wakeups", "spurious wake-ups", &Reached::spurious_wakeups},
    Tally{"stale_hints", "stale hints", &Reached::stale_hints}};

std::string replay_command(const Verdict& verdict, const Finding& finding) {
  return fmt::format("pvlab check --{} {}{}", verdict.is_lock ? "lock" : "protocol",
                     shell_word(verdict.subject),
                     finding.schedule.empty() ? "" : " --replay " + shell_word(finding.schedule));
}

// Whether the lock has declared this part, or shown that it has it.
bool has_group(const Verdict& verdict, EventGroup group) {
  if (std::ranges::find(verdict.counters, group) != verdict.counters.end()) {
    return true;
  }
  for (std::size_t event = 0; event < event_count; ++event) {
    if (event_groups.at(event) == group && verdict.reached.events.at(event) != 0) {
      return true;
    }
  }
  return false;
}

std::vector<std::string> events_where(const Verdict& verdict, bool reached) {
  std::vector<std::string> names;
  for (std::size_t event = 0; verdict.is_lock && event < event_count; ++event) {
    if ((verdict.reached.events.at(event) != 0) == reached &&
        has_group(verdict, event_groups.at(event))) {
      names.emplace_back(event_names.at(event));
    }
  }
  return names;
}

std::string spell_bound(const Coverage& coverage) {
  return coverage.is_exhaustive ? "all" : coverage.bound ? std::to_string(*coverage.bound) : "-";
}

std::string render_scenarios(const Verdict& verdict, Colour colour) {
  Grid grid("  scenario");
  grid.add_group("", {"CPUs", "bound"});
  grid.add_group("schedules", {"in order", "random"});
  grid.add_group("", {""}, Grid::Align::left);
  for (const Coverage& coverage : verdict.coverage) {
    grid.add_row({{"  " + coverage.scenario},
                  {std::to_string(coverage.cpus)},
                  {spell_bound(coverage)},
                  {std::to_string(coverage.systematic)},
                  {std::to_string(coverage.random)},
                  {coverage.summary, Tone::faint}});
  }
  return grid.render(colour);
}

std::string render_coverage(const Verdict& verdict, Detail detail, Colour colour) {
  const auto list = [](const char* lead, const std::vector<std::string>& items) {
    return items.empty() ? "" : paragraph(fmt::format("  {:<13}", lead), join(items, ", "));
  };
  std::vector<std::string> bounds;
  for (const Coverage& coverage : verdict.coverage) {
    bounds.push_back(coverage.scenario + "=" + spell_bound(coverage));
  }
  std::vector<std::string> met;
  for (const Tally& tally : tallies) {
    if (verdict.reached.*tally.count != 0) {
      met.emplace_back(tally.words);
    }
  }
  std::string text =
      detail == Detail::summary ? list("Bounds", bounds) : render_scenarios(verdict, colour);
  text += list("Went through", met) + list("Reached", events_where(verdict, true)) +
          list("Not reached", events_where(verdict, false));
  if (verdict.reached.long_runs != 0) {
    text += list("Cut short", {counted(verdict.reached.long_runs, "schedule") +
                               " grew too long to vary to the end. Does a loop poll without "
                               "spin_until() or delay()?"});
  }
  return text;
}

std::string render_trace(std::span<const TraceLine> lines, Detail detail, Colour colour) {
  constexpr std::size_t head = 15;
  constexpr std::size_t tail = 45;
  std::string text = lines.empty() ? "" : "  step  CPU\n";
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (detail != Detail::full && i == head && lines.size() > head + tail + 1) {
      text +=
          fmt::format("        ...  {} lines that the replay shows\n", lines.size() - head - tail);
      i = lines.size() - tail;
    }
    const TraceLine& line = lines[i];
    const std::string deed = std::string(std::size_t{2} * line.interrupt_depth, ' ') +
                             printable(line.step == 0 ? "-- " + line.text : line.text);
    text += fmt::format("  {:>4}  {:>3}  ", line.step == 0 ? "" : std::to_string(line.step),
                        number(line.cpu));
    text += line.source.empty() ? paint(deed, Tone::strong, colour)
                                : fmt::format("{:<52} {}", deed,
                                              paint(printable(line.source), Tone::faint, colour));
    text += '\n';
  }
  return text;
}

Json finding_entry(const Verdict& verdict, const Finding& finding) {
  Json steps = Json::array();
  for (const TraceLine& line : finding.trace) {
    steps.push_back({{"step", line.step == 0 ? Json() : Json(line.step)},
                     {"cpu", number(line.cpu)},
                     {"interrupt_depth", line.interrupt_depth},
                     {"text", line.text},
                     {"source", line.source.empty() ? Json() : Json(line.source)}});
  }
  return {{"kind", name_of(finding.fault)},
          {"message", finding.message},
          {"schedule", finding.schedule},
          {"disturbances", finding.disturbances},
          {"command", replay_command(verdict, finding)},
          {"steps", steps}};
}

Json verdict_entry(const Verdict& verdict) {
  Json entry{{"name", verdict.subject},
             {"kind", verdict.is_lock ? "lock" : "protocol"},
             {"sha256", verdict.sha256 ? Json(*verdict.sha256) : Json()},
             {"status", verdict.finding           ? "failed"
                        : verdict.was_interrupted ? "interrupted"
                                                  : "ok"},
             {"scenarios", Json::array()},
             {"steps", verdict.reached.steps},
             {"long_schedules", verdict.reached.long_runs},
             {"events", Json::object()}};
  for (const Coverage& coverage : verdict.coverage) {
    entry["scenarios"].push_back({{"name", coverage.scenario},
                                  {"cpus", coverage.cpus},
                                  {"bound", coverage.bound ? Json(*coverage.bound) : Json()},
                                  {"exhaustive", coverage.is_exhaustive},
                                  {"schedules", coverage.systematic},
                                  {"random_schedules", coverage.random}});
  }
  for (std::size_t event = 0; verdict.is_lock && event < event_count; ++event) {
    entry["events"][event_names.at(event)] = verdict.reached.events.at(event);
  }
  for (const Tally& tally : tallies) {
    entry["went_through"][tally.key] = verdict.reached.*tally.count;
  }
  entry["failure"] = verdict.finding ? finding_entry(verdict, *verdict.finding) : Json();
  return entry;
}

}  // namespace

const char* name_of(Fault fault) {
  constexpr std::array names{"exclusion", "deadlock",  "lost-wakeup", "livelock",
                             "ordering",  "assertion", "crash"};
  return names.at(static_cast<std::size_t>(fault));
}

std::string render_verdict(const Verdict& verdict, Detail detail, Colour colour) {
  const std::string name = paint(printable(verdict.subject), Tone::strong, colour);
  if (const std::optional<Finding>& finding = verdict.finding) {
    const Coverage& scenario = verdict.coverage.back();
    return fmt::format("{}: {} ({}) in scenario {}, on {} with {}\n", name,
                       paint("FAILED", Tone::bad, colour), name_of(finding->fault),
                       scenario.scenario, counted(scenario.cpus, "CPU"),
                       counted(finding->disturbances, "disturbance")) +
           render_trace(finding->trace, detail, colour) +
           paragraph("  Found:  ", printable(finding->message)) +
           "  Replay: " + replay_command(verdict, *finding) + "\n";
  }
  u64 schedules = 0;
  for (const Coverage& coverage : verdict.coverage) {
    schedules += coverage.systematic + coverage.random;
  }
  return fmt::format("{}: {} {} of {}\n", name,
                     verdict.was_interrupted ? paint("interrupted after", Tone::poor, colour)
                                             : paint("passed", Tone::good, colour),
                     counted(schedules, "schedule"), counted(verdict.coverage.size(), "scenario")) +
         render_coverage(verdict, detail, colour);
}

std::string render_caveats() {
  const std::vector<std::string> spots(blind_spots.begin(), blind_spots.end());
  return paragraph("",
                   "A bound of N means that every schedule with up to N disturbances was tried: "
                   "preemptions, delayed stores, interrupts, time-outs, spurious wake-ups and "
                   "stale hints. Random schedules go beyond it.") +
         paragraph("", "The check cannot see: " + join(spots, "; ") + ".");
}

std::string render_json(std::span<const Verdict> verdicts, const Effort& effort) {
  Json document{{"schema", 1}, {"seed", effort.seed}, {"checks", Json::array()}};
  for (const Verdict& verdict : verdicts) {
    document["checks"].push_back(verdict_entry(verdict));
  }
  document["cannot_see"] = blind_spots;
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace pvlab::check
