#include "tests/bench/harness/settling.hpp"

#include "tests/bench/harness/group.hpp"

namespace pvlab::bench::settling_group {
namespace {

Comparisons measure() {
  Random random(3);
  std::vector<TextOptions> runs;
  while (runs.size() < 100) {
    auto& values = runs.emplace_back(random_overcommit(random, runs.size())).values;
    values["machine"] = "skylake";
    values["vcpus"] = values["pcpus"] = std::to_string(4 + random.below(77));
  }
  return judge_settling("simulated", runs);
}

const Registration registration("settling", "Default simulated runs against ten times longer ones",
                                measure);

}  // namespace
}  // namespace pvlab::bench::settling_group
