// One lock's cells, in each format that has them.
#pragma once

#include <string>

#include "lab/runs/lock_cells.hpp"
#include "report.hpp"

namespace pvlab {

std::string render_cells_table(const Report& report, const LockCells& cells, Colour colour);
std::string render_cells_json(const Report& report, const LockCells& cells);
std::string render_cells_csv(const LockCells& cells);

}  // namespace pvlab
