// Every run of a sweep, in an order that depends only on what it asks for.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lab/runs/plan.hpp"
#include "sweep_file.hpp"

namespace pvlab {

inline constexpr u64 most_sweep_runs = 100'000;

// One lock in one cell. A cell is one choice from every other axis, and a scenario of the results.
struct SweepPoint {
  std::string cell;
  u32 cell_number = 0;
  u32 repetitions = 1;
  Config config;
};

struct SweepRun {
  u32 point = 0;
  u32 repetition = 0;
};

struct Shard {
  u32 number = 1;  // from 1
  u32 count = 1;
};

struct SweepPlan {
  std::string title;
  std::string id;  // the same for files that ask for the same runs in the same order
  std::vector<SweepPoint> points;
  std::vector<SweepRun> runs;
  std::vector<std::string> warnings;

  [[nodiscard]] PlannedRun run(std::size_t index) const;
  [[nodiscard]] const Config& conditions(std::size_t index) const;
  [[nodiscard]] bool is_simulated(std::size_t index) const;
  // Simulated runs are dealt out singly. Real ones go by cell, so that rivals meet on one host.
  [[nodiscard]] std::vector<std::size_t> runs_of(Shard shard) const;
};

// May change a point's options before they are resolved, and says why.
using EngineChoice = std::function<std::optional<std::string>(TextOptions&)>;

// All throw InputError. Every point that is kept is checked before anything runs.
SweepPlan plan_sweep(const SweepFile& file, std::span<const HostCpu> allowed_cpus,
                     const EngineChoice& choose_engine = {},
                     std::optional<EngineKind> only_engine = {});
Shard parse_shard(std::string_view text);
EngineKind parse_engine(std::string_view text);

}  // namespace pvlab
