#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "cells.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

// A cell keeps to one line however long its name is, for grep and sort.
constexpr std::size_t any_width = std::numeric_limits<std::size_t>::max();

Cell ratio_cell(const std::optional<NamedRatio>& ratio) {
  return {ratio ? show_ratio(ratio->value) : no_figure,
          ratio && ratio->value < 1 ? Tone::poor : Tone::plain};
}

Cell name_cell(const std::optional<NamedRatio>& ratio) {
  return {ratio ? printable(ratio->name) : no_figure};
}

std::vector<Cell> row_of(const LockCell& cell, bool with_neighbour) {
  const bool failed = cell.ranking == Ranking::failed;
  std::vector<Cell> row{{printable(cell.name)},
                        failed ? Cell{name_of(cell.status), Tone::bad}
                               : Cell{show_if(cell.throughput, show_rate), Tone::strong},
                        cell.ranking == Ranking::ranked
                            ? ratio_cell(cell.to_best_other)
                            : Cell{name_of(cell.ranking), failed ? Tone::bad : Tone::faint},
                        name_cell(cell.to_best_other),
                        {show_if(cell.longest_wait, show_time)}};
  if (with_neighbour) {
    const Neighbour neighbour = cell.neighbour.value_or(Neighbour{});
    row.insert(row.end(), {{show_if(neighbour.throughput, show_rate)},
                           ratio_cell(neighbour.to_reference),
                           name_cell(neighbour.to_reference)});
  }
  return row;
}

std::string render_kind(LockCells own, CellKind kind, Colour colour) {
  std::erase_if(own.cells, [&](const LockCell& cell) { return cell.kind != kind; });
  if (own.cells.empty()) {
    return "";
  }
  const bool with_neighbour = own.has_neighbours();
  Grid grid("cell");
  grid.add_group("", {"acquired/s"});
  grid.add_group("to best other", {"ratio", "lock"});
  grid.add_group("wait", {"max"});
  if (with_neighbour) {
    grid.add_group("the neighbour", {"acquired/s", "ratio", "reference"});
  }
  std::string notes;
  for (const LockCell& cell : own.cells) {
    grid.add_row(row_of(cell, with_neighbour));
    if (cell.caveat) {
      notes += paragraph("  ", fmt::format("{}: {}", printable(cell.name), *cell.caveat));
    }
  }
  const std::string heading = fmt::format("{} in {}", printable(own.lock),
                                          counted(own.cells.size(), name_of(kind) + " cell"));
  return paint(heading, Tone::strong, colour) + "\n" + grid.render(colour, any_width) + notes +
         "\n";
}

}  // namespace

std::string render_cells_table(const Report& report, const LockCells& cells, Colour colour) {
  std::string legend = "The ratio is of throughput, to the best other lock in that cell.";
  if (cells.has_neighbours()) {
    legend +=
        " With a neighbour, the lock's figures are the first VM's. The neighbour's ratio is its "
        "throughput beside this lock over that beside the reference.";
  }
  return (report.title.empty() ? "" : paint(report.title, Tone::strong, colour) + "\n\n") +
         render_kind(cells, CellKind::simulated, colour) +
         render_kind(cells, CellKind::real, colour) +
         paint(paragraph("", legend), Tone::faint, colour);
}

}  // namespace pvlab
