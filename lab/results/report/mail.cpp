#include "mail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "conclusion.hpp"
#include "digest_grid.hpp"
#include "lab/options/rerun.hpp"
#include "lab/runs/noise.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "ranks.hpp"
#include "remarks.hpp"
#include "setting.hpp"
#include "standings_grid.hpp"

namespace pvlab {
namespace {

std::vector<Cell> speed_up(const ScenarioSummary& scenario, const Contender& own,
                           const Contender* reference) {
  if (is_set_aside(own)) {
    return {{why_unranked(scenario, own)}, {}};
  }
  const auto ratio = own.to_best && reference != nullptr
                         ? ratio_of(*own.digest.rate(), *reference->digest.rate())
                         : std::nullopt;
  if (!ratio || &own == reference) {
    return {{ratio ? "base" : no_figure}, {}};
  }
  const std::optional<Bounds>& bounds = ratio->interval;
  return {
      {show_ratio(ratio->value) + "x"},
      {bounds ? fmt::format("({}-{})", show_ratio(bounds->low), show_ratio(bounds->high)) : ""}};
}

std::string render_rows(const ScenarioSummary& scenario, std::string_view reference) {
  const auto found = std::ranges::find_if(scenario.contenders, [&](const Contender& one) {
    return one.to_best && (reference.empty() || one.name == reference);
  });
  const Contender* base = found == scenario.contenders.end() ? nullptr : &*found;
  const bool locks = has_lock(scenario.config());
  Grid grid(locks ? "lock" : "name");
  grid.add_group("", {locks ? "acquired/s" : "rounds/s", "sd"});
  grid.add_group("", {"speed-up"});
  grid.add_group("", {"(95% interval)"}, Grid::Align::left);
  const std::optional<std::string> caveat = caveat_on(scenario);
  std::string notes = caveat ? mail_paragraph(*caveat) : "";
  if (const u32 vms = scenario.config().shape.vms; vms > 1) {
    notes += mail_paragraph(fmt::format("Each rate is the sum over the {} VMs.", vms));
  }
  for (const Contender* contender : in_rank_order(scenario)) {
    const std::string name = printable(contender->name);
    std::vector<Cell> cells{{name}};
    if (contender->digest.states) {
      add_rate(cells, contender->digest);
    } else {
      std::ranges::copy(mean_and_deviation(contender->digest.rate()), std::back_inserter(cells));
    }
    std::ranges::copy(speed_up(scenario, *contender, base), std::back_inserter(cells));
    grid.add_row(std::move(cells));
    if (const std::vector<std::string> said = remarks_on(scenario, *contender); !said.empty()) {
      notes += paragraph("  ", name + ": " + join(said, "; "), mail_width);
    }
  }
  return grid.render(Colour::off, mail_width) + notes;
}

// Breaks only before an option that is outside quotes, so that the lines can be pasted in a shell.
std::string command_in_lines(std::string_view command) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  bool escapes = true;  // a backslash does, but for within plain quotes
  for (std::size_t i = 0; i < command.size(); ++i) {
    if (!quoted && command.substr(i).starts_with(" --")) {
      parts.emplace_back();
    }
    parts.back() += command[i];
    if (command[i] == '\\' && escapes && i + 1 < command.size()) {
      parts.back() += command[++i];
    } else if (command[i] == '\'') {
      quoted = !quoted;
      escapes = !quoted || (i > 0 && command[i - 1] == '$');
    }
  }
  std::string lines;
  std::string line = "  " + parts.front();
  for (const std::string& part : std::span(parts).subspan(1)) {
    if (width_of(line + part + " \\") > mail_width) {
      lines += std::exchange(line, "   ") + " \\\n";
    }
    line += part;
  }
  return lines + line + "\n";
}

}  // namespace

std::string mail_paragraph(std::string_view text) { return paragraph("", text, mail_width); }

std::array<Cell, 2> mean_and_deviation(const std::optional<Sample>& rate) {
  return {Cell{rate ? show_rate(rate->mean) : no_figure},
          Cell{show_if(rate ? rate->spread() : std::nullopt,
                       [](double share) { return fmt::format("{:.1f}%", 100 * share); })}};
}

std::string render_mail(const Report& report, std::string_view reference) {
  std::vector<std::string> blocks;
  if (!report.title.empty()) {
    blocks.push_back(mail_paragraph(report.title));
  }
  if (std::string conclusion = render_conclusion(report, mail_width); !conclusion.empty()) {
    blocks.push_back(std::move(conclusion));
  }
  std::string setting;
  for (const ScenarioSummary& scenario : report.scenarios) {
    if (const std::string own = describe_setting(scenario, report.host, mail_width);
        own != std::exchange(setting, own)) {
      blocks.push_back(own);
    }
    blocks.push_back(mail_paragraph(scenario.name + ": " + describe_conditions(scenario.config())) +
                     render_rows(scenario, reference));
  }
  if (report.scenarios.empty()) {
    blocks.emplace_back("Nothing was measured.\n");
  }
  return fold_lines(join(blocks, "\n") + render_standings(report, Colour::off, mail_width),
                    mail_width);
}

std::string mail_signature(const Report& report, std::string_view command, ResultsAre results) {
  std::string text =
      fmt::format("\nWritten by pvlab {} with:\n{}", pvlab_version(), command_in_lines(command));
  if (results == ResultsAre::saved && !report.runs.empty()) {
    text += mail_paragraph(fmt::format(
        "Measured by pvlab {}. The saved results hold each run's command, and the first is:",
        report.version.empty() ? "of an unknown version" : report.version));
    text += command_in_lines(rerun_command(report.runs.front().result.config));
  }
  return text;
}

}  // namespace pvlab
