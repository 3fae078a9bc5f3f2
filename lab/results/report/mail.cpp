#include "mail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lab/runs/noise.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "setting.hpp"
#include "standings_grid.hpp"

namespace pvlab {
namespace {

std::vector<Cell> speed_up(const Contender& own, const Contender* reference) {
  const auto rate = [](const Contender* contender) {
    return contender != nullptr && contender->status == RunStatus::ok ? contender->digest.rate()
                                                                      : std::nullopt;
  };
  if (own.status != RunStatus::ok) {
    return {{name_of(own.status)}, {}};
  }
  const auto ratio =
      rate(&own) && rate(reference) ? ratio_of(*rate(&own), *rate(reference)) : std::nullopt;
  if (!ratio || &own == reference) {
    return {{ratio ? "base" : no_figure}, {}};
  }
  const std::optional<Bounds>& bounds = ratio->interval;
  return {
      {show_ratio(ratio->value) + "x"},
      {bounds ? fmt::format("({}-{})", show_ratio(bounds->low), show_ratio(bounds->high)) : ""}};
}

std::string render_rows(const ScenarioSummary& scenario, std::string_view reference) {
  const auto& contenders = scenario.contenders;
  const auto found = was_starved(scenario) ? contenders.end()
                     : reference.empty()
                         ? contenders.begin()
                         : std::ranges::find(contenders, reference, &Contender::name);
  const bool locks = has_lock(scenario.config());
  Grid grid(locks ? "lock" : "name");
  grid.add_group("", {locks ? "acquired/s" : "rounds/s", "sd"});
  grid.add_group("", {"speed-up"});
  grid.add_group("", {"(95% interval)"}, Grid::Align::left);
  for (const Contender& contender : contenders) {
    std::vector<Cell> cells{{printable(contender.name)}};
    std::ranges::copy(mean_and_deviation(contender.digest.rate()), std::back_inserter(cells));
    std::ranges::copy(speed_up(contender, found == contenders.end() ? nullptr : &*found),
                      std::back_inserter(cells));
    grid.add_row(std::move(cells));
  }
  const std::optional<std::string> caveat = caveat_on(scenario);
  return grid.render(Colour::off, mail_width) + (caveat ? mail_paragraph(*caveat) : "");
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
  std::string setting;
  for (const ScenarioSummary& scenario : report.scenarios) {
    if (const std::string own = describe_setting(scenario, report.host, mail_width);
        own != std::exchange(setting, own)) {
      blocks.push_back(own);
    }
    blocks.push_back(mail_paragraph(scenario.name + ": " + describe_conditions(scenario.config())) +
                     render_rows(scenario, reference));
  }
  if (report.scenarios.empty() || report.interrupted) {
    blocks.emplace_back(report.scenarios.empty() ? "Nothing was measured.\n"
                                                 : "The runs are unfinished.\n");
  }
  return fold_lines(join(blocks, "\n") + render_standings(report, Colour::off, mail_width),
                    mail_width);
}

}  // namespace pvlab
