#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "conclusion.hpp"
#include "details.hpp"
#include "digest_grid.hpp"
#include "ipi_grid.hpp"
#include "lab/options/lock_spec.hpp"
#include "lab/options/selection.hpp"
#include "lab/runs/noise.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "likeness.hpp"
#include "ranks.hpp"
#include "remarks.hpp"
#include "report.hpp"
#include "setting.hpp"
#include "standings_grid.hpp"
#include "workload_figures.hpp"

namespace pvlab {
namespace {

// Each VM ranked by itself, which shows a lock that gains at its neighbour's cost.
std::string render_each_vm(const ScenarioSummary& scenario, Colour colour) {
  const Config& config = scenario.config();
  if (scenario.contenders.size() < 2 || config.programs.size() < 2) {
    return "";
  }
  std::string text;
  for (const VmId vm : config.programs.ids()) {
    const ScenarioSummary alone = narrow_to(scenario, vm);
    std::vector<DigestRow> rows;
    for (const Contender* contender : in_rank_order(alone)) {
      rows.push_back({{printable(contender->name)},
                      contender->digest,
                      alone.best ? standing_of(alone, *contender) : Cell{}});
    }
    const bool only_ipis = !has_lock(config, vm) && rows.front().digest.ipis;
    const std::string heading = has_lock(config) ? "lock" : "IPIs";
    text +=
        "\n" +
        paragraph(fmt::format("vm{} alone: ", number(vm)), config.programs[vm].workload.spec) +
        (only_ipis ? render_ipis(heading, rows, colour) : render_digests(heading, rows, colour)) +
        render_nodes(heading, rows, colour);
  }
  return text;
}

std::string render_scenario(const ScenarioSummary& scenario, bool may_fold, Colour colour) {
  const std::string conditions = describe_conditions(scenario.config());
  const std::string title = width_of(scenario.name) < page_width / 3
                                ? paragraph(scenario.name + ": ", conditions)
                                : scenario.name + ":\n" + paragraph("  ", conditions);
  std::string text =
      "\n" + paint(scenario.name, Tone::strong, colour) + title.substr(scenario.name.size());
  std::vector<DigestRow> rows;
  const std::optional<std::string> caveat = caveat_on(scenario);
  std::string notes = caveat ? paragraph("  ", *caveat) : "";
  for (const Contender* contender : in_rank_order(scenario)) {
    const bool mixes_locks =
        scenario.contenders.size() == 1 && split_locks(contender->name).size() > 1;
    const std::string name = mixes_locks ? "all VMs" : printable(contender->name);
    rows.push_back({{name}, contender->digest, standing_of(scenario, *contender)});
    if (const std::vector<std::string> found = remarks_on(scenario, *contender); !found.empty()) {
      notes += paragraph("  ", name + ": " + join(found, "; "));
    }
  }
  if (const std::optional<std::string> likeness = may_fold ? likeness_in(scenario) : std::nullopt) {
    return text + paragraph("  ", *likeness) + notes;
  }
  const bool locks = has_lock(scenario.config());
  return text + (locks ? render_digests("lock", rows, colour) : "") +
         render_ipis(locks ? "lock" : "IPIs", rows, colour) + render_nodes("lock", rows, colour) +
         notes + render_each_vm(scenario, colour);
}

}  // namespace

std::string render_table(const Report& report, Colour colour) {
  if (report.scenarios.empty()) {
    return "Nothing was measured.\n";
  }
  std::string text = report.title.empty() ? "" : paint(report.title, Tone::strong, colour) + "\n";
  text += render_conclusion(report, page_width);
  // A sweep is run for its figures, and so is a single scenario.
  const bool may_fold = !report.is_sweep && report.scenarios.size() > 1;
  std::string setting;
  for (const ScenarioSummary& scenario : report.scenarios) {
    if (const std::string own = describe_setting(scenario, report.host, page_width);
        own != std::exchange(setting, own)) {
      text += (text.empty() ? "" : "\n") + own;
    }
    text += render_scenario(scenario, may_fold, colour);
  }
  const ScenarioSummary& first = report.scenarios.front();
  if (report.scenarios.size() == 1 && first.contenders.size() == 1) {
    text += render_details(first.contenders.front(), colour) + render_mix(first.contenders.front());
  }
  if (may_fold && std::ranges::all_of(report.scenarios, [](const ScenarioSummary& scenario) {
        return likeness_in(scenario).has_value();
      })) {
    return text;
  }
  const std::string legend = (has_lock(first.config()) ? digest_legend() : "") +
                             (first.contenders.front().digest.ipis ? ipi_legend() : "");
  text += legend.empty() ? "" : "\n" + paint(legend, Tone::faint, colour);
  return text + render_standings(report, colour, page_width);
}

}  // namespace pvlab
