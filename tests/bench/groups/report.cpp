#include <fmt/core.h>

#include <fstream>
#include <stdexcept>

#include "tests/bench/harness/command.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench::report_group {
namespace {

constexpr std::size_t rounds = 3;
constexpr int runs_in_a_cell = 10;

// The cells grow with the runs, which is where grouping could turn quadratic.
std::string results_of(int runs) {
  const std::string stem = built_file(fmt::format("report_{}", runs));
  std::ofstream file(stem + ".toml");
  file << "machine = 'skylake'\nlock = ['tas', 'mcs']\nvcpus = 2\nduration = '1ms'\nwarm-up = 0\n"
       << "repeat = " << runs_in_a_cell / 2 << "\nthink = [";
  for (int cell = 0; cell < runs / runs_in_a_cell; ++cell) {
    file << fmt::format("'{}ns', ", 50'000 + cell);
  }
  file << "]" << std::endl;
  const auto sweep = [&](const char* over_old_results) {
    command(
        {PVLAB_PROGRAM, "sweep", stem + ".toml", "--output", stem + ".json", over_old_results})();
  };
  // Making them takes longer than the measurement, so those of last time are kept if they fit.
  try {
    sweep("--force-resume");
  } catch (const std::runtime_error&) {
    sweep("--restart");
  }
  return stem + ".json";
}

Comparisons measure() {
  const std::string few = results_of(1000);
  const std::string many = results_of(10'000);
  Comparisons comparisons;
  for (const std::string format : {"table", "json", "html"}) {
    const auto report = [&](const std::string& file) {
      return command({PVLAB_PROGRAM, "report", file, "--format", format, "--output", "/dev/null"});
    };
    const auto costs = interleave<CommandCost>(rounds, {report(many), report(few)});
    const auto add = [&](const char* name, const char* unit, double CommandCost::*figure) {
      Samples linear = samples_of(costs[1], figure);
      for (double& sample : linear) {
        sample *= 10;
      }
      // A tenth is left for noise, and for caches that the smaller study fits into.
      comparisons.push_back({fmt::format("10,000 runs as {}, {}", format, name), unit,
                             samples_of(costs[0], figure), "10 x 1,000 runs", linear,
                             at_most(1.1)});
    };
    add("time", "ms", &CommandCost::milliseconds);
    add("memory", "MiB", &CommandCost::peak_mebibytes);
  }
  return comparisons;
}

const Registration registration("report", "How `report` grows from 1,000 to 10,000 saved runs",
                                measure);

}  // namespace
}  // namespace pvlab::bench::report_group
