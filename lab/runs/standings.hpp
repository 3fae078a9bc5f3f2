// How each lock does over all the cells of a sweep.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "summary.hpp"

namespace pvlab {

struct NamedRatio {
  std::string name;
  double value = 0;
};

// Means are geometric, over the cells in which the lock ended well and had a rival that did.
struct Standing {
  std::string lock;
  u32 cells = 0;
  u32 won = 0;
  u32 failed = 0;                        // further cells
  std::optional<double> to_best_other;   // whichever lock that is in each cell
  std::optional<NamedRatio> worst;       // the cell with the lowest such ratio
  std::optional<NamedRatio> best_rival;  // the one lock against which its mean ratio is lowest
};

enum class CellKind : u8 { simulated, real, all };
std::string name_of(CellKind kind);
CellKind kind_of(const ScenarioSummary& cell);

struct Standings {
  CellKind over = CellKind::all;
  std::vector<Standing> locks;  // the best first; any that failed come last
};

// The throughputs of the locks that ended well in a cell. One that was never acquired counts as
// acquired once: one zero would hide all other cells.
std::vector<NamedRatio> rates_in(const ScenarioSummary& cell);

// For each kind of cell that has several locks, and for all cells if there are both.
std::vector<Standings> standings_of(std::span<const ScenarioSummary> scenarios);

}  // namespace pvlab
