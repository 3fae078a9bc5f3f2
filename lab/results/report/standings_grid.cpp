#include "standings_grid.hpp"

#include <fmt/core.h>

#include "lab/runs/standings.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

std::string render_kind(const Standings& standings, Colour colour, std::size_t width) {
  Grid grid("lock");
  grid.add_group("cells", {"all", "won"});
  grid.add_group("to best other", {"mean", "worst"});
  grid.add_group("to best single rival", {"mean", "rival"});
  std::string notes;
  for (const Standing& standing : standings.locks) {
    const auto value = [](const NamedRatio& ratio) { return show_ratio(ratio.value); };
    const std::string lock = printable(standing.lock);
    grid.add_row({{lock, standing.failed > 0 ? Tone::bad : Tone::plain},
                  {std::to_string(standing.cells + standing.failed)},
                  {std::to_string(standing.won)},
                  {show_if(standing.to_best_other, show_ratio)},
                  {standing.failed > 0 ? "failed" : show_if(standing.worst, value)},
                  {show_if(standing.best_rival, value)},
                  {standing.best_rival ? printable(standing.best_rival->name) : ""}});
    if (standing.failed > 0 || standing.worst) {
      notes += paragraph("  ",
                         standing.failed > 0
                             ? fmt::format("{} failed in {}, which its means leave out", lock,
                                           counted(standing.failed, "cell"))
                             : fmt::format("{} is worst in: {}", lock, standing.worst->name),
                         width);
    }
  }
  const std::string cells =
      standings.over == CellKind::all ? "simulated and real" : name_of(standings.over);
  return "\n" + paint(fmt::format("Standings over the {} cells", cells), Tone::strong, colour) +
         "\n" + grid.render(colour, width) + notes;
}

}  // namespace

std::string render_standings(const Report& report, Colour colour, std::size_t width) {
  std::string text;
  if (report.is_sweep) {
    for (const Standings& standings : standings_of(report.scenarios)) {
      text += render_kind(standings, colour, width);
    }
  }
  const std::string legend = paragraph(
      "",
      "These are ratios of throughput, and their means are geometric. The best other "
      "lock is chosen anew in each cell; the best single rival is one lock for all cells.",
      width);
  return text.empty() ? "" : text + "\n" + paint(legend, Tone::faint, colour);
}

}  // namespace pvlab
