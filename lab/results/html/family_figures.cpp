#include "family_figures.hpp"

#include <algorithm>

#include "lab/results/report/ranks.hpp"
#include "lab/text/numbers.hpp"

namespace pvlab::html {
namespace {

struct Reading {
  std::optional<double> value;
  std::optional<Bounds> interval;
  std::string text = no_figure;
};

Reading read_rate(const Contender& contender) {
  const std::optional<Sample> rate = contender.digest.rate();
  if (!rate) {
    return {};
  }
  const std::optional<Bounds> interval = interval_of_mean(*rate);
  return {rate->mean, interval,
          show_rate(rate->mean) + (interval ? " ±" + show_rate(interval->high - rate->mean) : "")};
}

Reading read_longest_wait(const Contender& contender) {
  const std::optional<WaitTimes> waits = waits_of(contender);
  return waits ? Reading{static_cast<double>(waits->max.count()), {}, show_time(waits->max)}
               : Reading{};
}

Figure curves_of(const Family& family, const Axis& axis, Reading (*read)(const Contender&),
                 Looks& looks) {
  std::vector<Curve> curves;
  std::vector<std::vector<Cell>> rows;
  std::vector<std::string> headings;
  u64 unfinished = 0;
  for (const auto& [x, scenario] : family.members) {
    headings.push_back(label_of(x, family.varied.quantity));
    for (const Contender& contender : scenario->contenders) {
      if (std::none_of(curves.begin(), curves.end(),
                       [&](const Curve& curve) { return curve.name == contender.name; })) {
        curves.push_back({contender.name, looks.of(contender.name)});
      }
    }
  }
  for (Curve& curve : curves) {
    std::vector<Cell>& cells = rows.emplace_back(1, Cell{curve.name});
    for (const auto& [x, scenario] : family.members) {
      const auto& contenders = scenario->contenders;
      const auto found = std::find_if(contenders.begin(), contenders.end(),
                                      [&](const Contender& one) { return one.name == curve.name; });
      const bool failed = found != contenders.end() && is_set_aside(*found);
      const Reading reading = found == contenders.end() || failed ? Reading{} : read(*found);
      unfinished += failed ? 1 : 0;
      cells.push_back(failed ? Cell{why_unranked(*scenario, *found), Tone::bad}
                             : Cell{reading.text});
      curve.dots.push_back({x, reading.value, reading.interval,
                            fmt::format("{} at {}: {}", curve.name,
                                        label_of(x, family.varied.quantity), reading.text)});
    }
  }
  Grid grid("");
  grid.add_group(family.varied.title, headings);
  for (std::vector<Cell>& cells : rows) {
    grid.add_row(std::move(cells));
  }
  return {.explanation = unfinished == 0
                             ? ""
                             : fmt::format(" Not drawn: {} that did not end well or had no rank.",
                                           counted(unfinished, "point")),
          .chart = line_chart(family.varied, axis, curves),
          .table = table(grid)};
}

bool has_intervals(const Family& family) {
  return std::any_of(family.members.begin(), family.members.end(), [](const Family::Member& one) {
    return one.scenario->contenders.front().runs.size() > 1;
  });
}

}  // namespace

Figure throughput_curves(const Family& family, const SharedAxes& axes, Looks& looks) {
  const Config& config = family.members.front().scenario->config();
  Figure figure = curves_of(family, axes.rate(config), read_rate, looks);
  figure.title = "Throughput against " + family.varied.title;
  figure.explanation.insert(
      0, has_intervals(family)
             ? "Higher is better. Upright lines are 95% confidence intervals of the mean."
             : "Higher is better. One run each, so there are no intervals.");
  return figure;
}

Figure longest_wait_curves(const Family& family, const SharedAxes& axes, Looks& looks) {
  const Axis axis = axes.longest_wait(family.members.front().scenario->config());
  Figure figure = curves_of(family, axis, read_longest_wait, looks);
  figure.title = fmt::format("The {} against {}", axis.title, family.varied.title);
  figure.explanation.insert(0, "Lower is better. The longest of any vCPU in any run.");
  return figure;
}

}  // namespace pvlab::html
