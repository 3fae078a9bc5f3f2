#include "results_page.hpp"

#include <algorithm>

#include "family_figures.hpp"
#include "lab/options/rerun.hpp"
#include "lab/results/report/conclusion.hpp"
#include "lab/results/report/digest_grid.hpp"
#include "lab/results/report/ranks.hpp"
#include "lab/results/report/remarks.hpp"
#include "lab/results/report/setting.hpp"
#include "lab/runs/noise.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "scenario_figures.hpp"
#include "stall_figure.hpp"
#include "standings_section.hpp"

namespace pvlab::html {
namespace {

// Up to these are shown at once. Others open with a click.
constexpr std::size_t most_open_scenarios = 6;
constexpr std::size_t most_open_families = 8;

bool is_simulated(const ScenarioSummary& scenario) {
  return scenario.config().engine == EngineKind::sim;
}

std::string setting_of(const ScenarioSummary& scenario, const HostFacts& host) {
  const std::string lines = describe_setting(scenario, host, std::string::npos);
  const std::vector<std::string_view> parts = split(trim(lines), '\n');
  return join(std::vector<std::string>(parts.begin(), parts.end()), ". ") + ".";
}

std::string title_of(const Report& report) {
  if (!report.title.empty()) {
    return report.title;
  }
  if (report.is_sweep || report.scenarios.empty()) {
    return report.is_sweep ? "Sweep" : "Nothing was measured";
  }
  std::vector<std::string> names;
  for (const ScenarioSummary& scenario : report.scenarios) {
    for (const Contender& contender : scenario.contenders) {
      if (std::find(names.begin(), names.end(), contender.name) == names.end()) {
        names.push_back(contender.name);
      }
    }
  }
  return names.size() <= 2
             ? join(names, " against ")
             : counted(names.size(),
                       has_lock(report.scenarios.front().config()) ? "lock" : "variant") +
                   " compared";
}

Markup digest_table(const ScenarioSummary& scenario) {
  std::vector<DigestRow> rows;
  for (const Contender* contender : in_rank_order(scenario)) {
    rows.push_back({{contender->name}, contender->digest, standing_of(scenario, *contender)});
  }
  return table(digest_grid("lock", rows));
}

Markup notes_on(const ScenarioSummary& scenario) {
  std::vector<Markup> notes;
  if (const std::optional<std::string> caveat = caveat_on(scenario)) {
    notes.push_back(markup("<b>{}</b>", *caveat));
  }
  for (const Contender* contender : in_rank_order(scenario)) {
    const std::vector<std::string> remarks = remarks_on(scenario, *contender);
    const auto failed = std::ranges::find_if(
        contender->runs, [](const RunResult* run) { return is_failure(run->status); });
    if (!remarks.empty()) {
      notes.push_back(markup("<b>{}</b>: {}{}", contender->name, join(remarks, "; "),
                             failed == contender->runs.end()
                                 ? Markup()
                                 : markup("<pre>{}</pre>", (*failed)->failure)));
    }
  }
  return bullets(notes);
}

Markup commands_of(const ScenarioSummary& scenario) {
  Markup commands;
  for (const Contender& contender : scenario.contenders) {
    commands += command_line(rerun_command(contender.runs.front()->config));
  }
  return folded("Commands for the first run of each row", commands);
}

bool vms_differ(const Config& config) {
  return std::any_of(config.programs.begin(), config.programs.end(), [&](const VmProgram& vm) {
    const VmProgram& first = config.programs[VmId{0}];
    return vm.lock.spec != first.lock.spec || vm.workload.spec != first.workload.spec;
  });
}

// A lock may gain at its neighbour's cost.
std::vector<VmId> vms_to_chart(const ScenarioSummary& scenario) {
  std::vector<VmId> vms;
  if (std::ranges::any_of(scenario.contenders,
                          [](const Contender& one) { return vms_differ(one.runs[0]->config); })) {
    for (const VmId vm : scenario.config().programs.ids()) {
      vms.push_back(vm);
    }
  }
  return vms;
}

// What can be read of a scenario without opening it.
Markup gist_of(const ScenarioSummary& scenario) {
  std::vector<std::string> first;
  Markup unranked;
  for (const Contender* contender : in_rank_order(scenario)) {
    if (ties_with_best(*contender)) {
      first.push_back(contender->name);
    } else if (is_set_aside(*contender)) {
      unranked.add(" {}",
                   toned({contender->name + ": " + why_unranked(scenario, *contender), Tone::bad}));
    }
  }
  Markup gist = markup("{}{}", scenario.name, simulated_tag(is_simulated(scenario)));
  if (!first.empty() && scenario.contenders.size() > 1) {
    gist.add(R"( <span class="faint">{}: {}</span>)", first.size() > 1 ? "tied" : "best",
             join(first, ", "));
  }
  return gist += unranked;
}

class ResultsWriter {
 public:
  explicit ResultsWriter(const Report& report)
      : report_(report), setting_(setting_of(report.scenarios.front(), report.host)) {
    for (const ScenarioSummary& scenario : report.scenarios) {
      if (!setting_.empty() && setting_of(scenario, report.host) != setting_) {
        setting_.clear();
      }
      axes_.cover(scenario);
      for (const VmId vm : vms_to_chart(scenario)) {
        axes_.cover(narrow_to(scenario, vm), vm);
      }
    }
  }

  // Empty unless all scenarios share it.
  [[nodiscard]] const std::string& setting() const { return setting_; }

  Markup body() {
    const std::vector<Family> families = families_of(report_.scenarios, report_.is_sweep);
    Markup body;
    Markup more;
    for (std::size_t i = 0; i < families.size(); ++i) {
      const std::string name =
          families[i].name.empty() ? "Against " + families[i].varied.title : families[i].name;
      const Markup figures = family_figures(families[i]);
      if (i < most_open_families) {
        body.add("<section><h2>{}</h2>{}</section>\n", name, figures);
      } else {
        more += folded(name, figures);
      }
    }
    if (!more.empty()) {
      body.add("<section><h2>More curves</h2>{}</section>\n", more);
    }
    body += report_.is_sweep ? standings_section(report_, looks_) : Markup();
    const bool opens = families.empty() && report_.scenarios.size() <= most_open_scenarios;
    return body += opens ? open_scenarios() : folded_scenarios();
  }

 private:
  // Members may differ in what else the varied number brings with it, so both ends are named.
  Markup family_figures(const Family& family) {
    const ScenarioSummary& first = *family.members.front().scenario;
    const std::string from = describe_conditions(first.config());
    const std::string to = describe_conditions(family.members.back().scenario->config());
    const Origin origin{is_simulated(first),
                        fmt::format("{} · {}{}", machine_of(first.config(), report_.host),
                                    family.name.empty() ? "" : family.name + " · ",
                                    from == to ? from : fmt::format("from {} to {}", from, to))};
    Markup figures = figure(throughput_curves(family, axes_, looks_), origin);
    return side_by_side(figures += figure(longest_wait_curves(family, axes_, looks_), origin));
  }

  Markup stall_figures(const ScenarioSummary& scenario, const Origin& origin,
                       Markup& others) const {
    std::vector<std::pair<const RunResult*, const Contender*>> stalled;
    for (const Contender& contender : scenario.contenders) {
      if (const RunResult* run = run_with_worst_stall(contender)) {
        stalled.emplace_back(run, &contender);
      }
    }
    std::stable_sort(stalled.begin(), stalled.end(), [](const auto& a, const auto& b) {
      return a.first->stall_report.stalls[0].wait > b.first->stall_report.stalls[0].wait;
    });
    const auto draw = [&](std::size_t i) {
      return figure(stall_figure(stalled[i].second->name, *stalled[i].first), origin);
    };
    for (std::size_t i = 1; i < stalled.size() && report_.scenarios.size() <= most_open_scenarios;
         ++i) {
      others += draw(i);
    }
    return stalled.empty() ? Markup() : draw(0);
  }

  Markup scenario_figures(const ScenarioSummary& scenario) {
    const Config& config = scenario.config();
    const Origin origin{is_simulated(scenario),
                        machine_of(config, report_.host) + " · " + describe_conditions(config)};
    Markup figures = figure(throughput_figure(scenario, axes_, looks_), origin);
    figures += figure(wait_figure(scenario, axes_, looks_), origin);
    figures += figure(lock_time_figure(scenario), origin);
    figures += figure(steal_figure(scenario), origin);
    for (const VmId vm : vms_to_chart(scenario)) {
      Figure alone = throughput_figure(narrow_to(scenario, vm), axes_, looks_, vm);
      alone.title +=
          fmt::format(" of vm{} alone: {}", number(vm), config.programs[vm].workload.spec);
      figures += figure(alone, origin);
    }
    Markup other_stalls;
    figures += stall_figures(scenario, origin, other_stalls);
    Markup all = figures.empty() ? figures : side_by_side(figures);
    return all += folded("The worst stall of each other lock",
                         other_stalls.empty() ? other_stalls : side_by_side(other_stalls));
  }

  Markup scenario_content(const ScenarioSummary& scenario, bool is_charted) {
    Markup content = markup("<p>{}.{}</p>", describe_conditions(scenario.config()),
                            setting_.empty() ? " " + setting_of(scenario, report_.host) : "");
    if (is_charted) {
      content += scenario_figures(scenario);
    } else {
      content += has_lock(scenario.config()) ? digest_table(scenario)
                                             : throughput_figure(scenario, axes_, looks_).table;
    }
    content += notes_on(scenario);
    return content += commands_of(scenario);
  }

  Markup open_scenarios() {
    Markup sections;
    for (const ScenarioSummary& scenario : report_.scenarios) {
      sections.add("<section><h2>{}{}</h2>{}</section>\n", scenario.name,
                   simulated_tag(is_simulated(scenario)), scenario_content(scenario, true));
    }
    return sections;
  }

  Markup folded_scenarios() {
    Markup list;
    std::size_t count = 0;
    for (const ScenarioSummary& scenario : report_.scenarios) {
      list +=
          folded(gist_of(scenario), scenario_content(scenario, ++count <= most_charted_scenarios));
    }
    return markup("<section><h2>Each scenario</h2><p>{}</p>{}</section>\n",
                  count <= most_charted_scenarios
                      ? "Open one for its waits, the lock's time, steal and the worst stall."
                      : fmt::format("The first {} of the {} have charts, and the others a table.",
                                    most_charted_scenarios, count),
                  list);
  }

  const Report& report_;
  std::string setting_;
  SharedAxes axes_;
  Looks looks_;
};

}  // namespace

Page results_page(const Report& report) {
  Page page{.title = title_of(report), .warnings{report.warnings.begin(), report.warnings.end()}};
  page.conclusion = conclusion_of(report);
  if (!report.scenarios.empty()) {
    ResultsWriter writer(report);
    page.subtitle = !writer.setting().empty()
                        ? writer.setting()
                        : fmt::format("{} in {}.", counted(report.runs.size(), "run"),
                                      counted(report.scenarios.size(), "scenario"));
    page.body = writer.body();
  }
  return page;
}

}  // namespace pvlab::html
