// How one lock does in each cell of a sweep, by the rules of the standings.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "standings.hpp"

namespace pvlab {

enum class Ranking : u8 { ranked, failed, unfinished, unrivalled, starved, unsettled };
std::string name_of(Ranking ranking);

// The VMs but the first, where they keep their locks while the first VM's varies.
struct Neighbour {
  std::string lock;
  std::optional<double> throughput;
  std::optional<NamedRatio> to_reference;  // over its throughput beside that lock
};

// With a neighbour, the names and figures are those of the first VM alone.
struct LockCell {
  std::string name;
  CellKind kind = CellKind::simulated;
  RunStatus status = RunStatus::ok;
  Ranking ranking = Ranking::ranked;
  std::optional<double> throughput;
  std::optional<NamedRatio> to_best_other;
  std::optional<Nanos> longest_wait;
  std::optional<Neighbour> neighbour;
  std::optional<std::string> caveat;
};

struct LockCells {
  std::string lock;
  std::vector<LockCell> cells;  // those that it ran in, the simulated ones first

  [[nodiscard]] bool has_neighbours() const;
};

// The names that cells_of() takes.
std::vector<std::string> locks_in(std::span<const ScenarioSummary> scenarios);
// Without a `reference`, it is each cell's best other lock.
LockCells cells_of(std::span<const ScenarioSummary> scenarios, const std::string& lock,
                   const std::optional<std::string>& reference);

}  // namespace pvlab
