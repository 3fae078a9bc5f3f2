#include <fmt/core.h>

#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench {
namespace {

constexpr std::size_t rounds = 11;

std::function<double()> acquisitions_per_ms(Config config, EngineKind engine) {
  config.engine = engine;
  config.duration = 150ms;
  return [config] {
    const RunResult result = run_expecting(RunStatus::ok, config);
    return static_cast<double>(result.total.acquisitions) / (1000 * in_seconds(result.elapsed));
  };
}

Comparison compare(const char* lock, u32 vcpus, Target target) {
  const Config config = built_in_config(lock, vcpus);
  const std::vector<Samples> rates =
      interleave<double>(rounds, {acquisitions_per_ms(config, EngineKind::kvm),
                                  acquisitions_per_ms(config, EngineKind::native)});
  return {fmt::format("guest throughput, {}, {} vCPU{}", lock, vcpus, vcpus == 1 ? "" : "s"),
          "per ms",
          rates[0],
          "native engine",
          rates[1],
          target};
}

Comparisons measure() {
  Comparisons rows;
  for (const char* lock : {"tas", "qspinlock"}) {
    rows.push_back(compare(lock, 1, at_least(0.97)));
    rows.push_back(compare(lock, 2, at_least(0.90)));
  }
  return rows;
}

const Registration registration("throughput", "The guest against the native engine", measure);

}  // namespace
}  // namespace pvlab::bench
