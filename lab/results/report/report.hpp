// A batch of runs, ready to be written in any format.
#pragma once

#include <span>
#include <string>

#include "host_facts.hpp"
#include "lab/runs/summary.hpp"
#include "lab/text/layout.hpp"

namespace pvlab {

inline constexpr u32 result_schema = 1;

struct Report {
  HostFacts host;
  std::span<const Measurement> runs;
  std::span<const ScenarioSummary> scenarios;
  std::span<const std::string> warnings;
  bool interrupted = false;
  std::string title;      // printable; only a sweep has one
  bool is_sweep = false;  // its scenarios are cells, over which the locks have standings
  std::string version{pvlab_version()};  // of the program that measured; empty if unknown
};

std::string render_table(const Report& report, Colour colour);
std::string render_json(const Report& report);
std::string render_csv(const Report& report);

}  // namespace pvlab
