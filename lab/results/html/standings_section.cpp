#include "standings_section.hpp"

#include <set>

#include "lab/runs/standings.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "row_chart.hpp"
#include "scenario_figures.hpp"

namespace pvlab::html {
namespace {

Markup standings_table(const Standings& standings) {
  const auto value = [](const NamedRatio& ratio) { return show_ratio(ratio.value); };
  const auto name = [](const NamedRatio& ratio) { return ratio.name; };
  Grid grid("lock");
  grid.add_group("cells", {"all", "won", "failed"});
  grid.add_group("to the best other", {"mean", "worst"});
  grid.add_group("", {"worst in"}, Grid::Align::left);
  grid.add_group("to the best single rival", {"mean", "rival"}, Grid::Align::left);
  for (const Standing& lock : standings.locks) {
    grid.add_row({{lock.lock},
                  {std::to_string(lock.cells + lock.failed)},
                  {std::to_string(lock.won)},
                  {std::to_string(lock.failed), lock.failed > 0 ? Tone::bad : Tone::plain},
                  {show_if(lock.to_best_other, show_ratio), Tone::strong},
                  {show_if(lock.worst, value)},
                  {show_if(lock.worst, name)},
                  {show_if(lock.best_rival, value)},
                  {show_if(lock.best_rival, name)}});
  }
  return table(grid);
}

Axis standings_axis(std::span<const Standings> all) {
  std::vector<double> ratios{1};
  for (const Standings& standings : all) {
    for (const Standing& lock : standings.locks) {
      ratios.push_back(lock.to_best_other.value_or(0));
      ratios.push_back(lock.worst ? lock.worst->value : 0);
    }
  }
  return result_axis("throughput against the best other lock", Quantity::ratio, ratios);
}

Markup standings_chart(const Standings& standings, const Axis& axis, Looks& looks) {
  std::vector<ChartRow> rows;
  for (const Standing& lock : standings.locks) {
    ChartRow row{.name = lock.lock,
                 .classes = looks.of(lock.lock).classes(),
                 .value = show_if(lock.to_best_other, show_ratio)};
    if (lock.failed > 0) {
      row.name.add(" {}", toned({"failed in " + counted(lock.failed, "cell"), Tone::bad}));
    }
    if (lock.to_best_other && lock.worst) {
      row.drawing = stem(axis, {lock.worst->value, *lock.to_best_other});
      row.drawing += marker(Shape::bar, axis.percent(lock.worst->value), 50,
                            lock.worst->name + ": " + show_ratio(lock.worst->value));
      row.drawing += marker(Shape::circle, axis.percent(*lock.to_best_other), 50);
    }
    rows.push_back(std::move(row));
  }
  const Markup parity =
      markup(R"(<line class="edge" x1="{0}%" x2="{0}%" y2="100%"/>)", axis.percent(1));
  return row_chart(axis, rows, "mean", parity) +=
         legend(shape_key(Shape::circle, "geometric mean") += shape_key(Shape::bar, "worst cell"));
}

std::string machines_of(const Report& report, CellKind kind) {
  std::set<std::string> machines;
  for (const ScenarioSummary& cell : report.scenarios) {
    const bool is_simulated = cell.config().engine == EngineKind::sim;
    if (kind == CellKind::all || is_simulated == (kind == CellKind::simulated)) {
      machines.insert(machine_of(cell.config(), report.host));
    }
  }
  return join(std::vector(machines.begin(), machines.end()), " · ");
}

}  // namespace

Markup standings_section(const Report& report, Looks& looks) {
  Markup figures;
  const std::vector<Standings> all = standings_of(report.scenarios);
  const Axis axis = standings_axis(all);
  for (const Standings& standings : all) {
    const std::string cells =
        standings.over == CellKind::all ? "simulated and real" : name_of(standings.over);
    figures += figure({fmt::format("Over the {} cells", cells),
                       "Higher is better. The best other lock is chosen anew in each cell; the "
                       "table's best single rival is one lock for all cells.",
                       standings_chart(standings, axis, looks), standings_table(standings), true},
                      {standings.over == CellKind::simulated, machines_of(report, standings.over)});
  }
  return figures.empty() ? figures
                         : markup("<section><h2>Standings</h2>{}</section>", side_by_side(figures));
}

}  // namespace pvlab::html
