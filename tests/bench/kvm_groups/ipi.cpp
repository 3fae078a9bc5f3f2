#include <fmt/core.h>

#include "lab/options/selection.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench::ipi_group {
namespace {

constexpr std::size_t rounds = 11;

// The median time from the first send until every target has run the function.
std::function<double()> multicast_microseconds(const Config& config) {
  return [config] {
    const IpiFigures ipis = run_expecting(RunStatus::ok, config).total.ipis.value();
    return 1e6 * in_seconds(ipis.round_time.value().p50);
  };
}

// Always on two host CPUs, so that hosts of any size run the same scene. The targets are halted.
Comparison compare(u32 targets, std::optional<Target> target) {
  Config paravirtual = built_in_config("tas", 2);
  paravirtual.shape.vcpus_per_vm = targets + 1;
  paravirtual.programs.front().workload = select_from(workload_catalogue(), "ipi", "workload");
  paravirtual.duration = 150ms;
  Config emulated = paravirtual;
  emulated.hidden.add(Feature::ipi);
  const std::vector<Samples> times = interleave<double>(
      rounds, {multicast_microseconds(paravirtual), multicast_microseconds(emulated)});
  return {fmt::format("PV IPI round, {} target{}", targets, targets == 1 ? "" : "s"),
          "us",
          times[0],
          "emulated device",
          times[1],
          target};
}

Comparisons measure() { return {compare(1, {}), compare(8, {}), compare(128, at_most(0.5))}; }

const Registration registration("ipi", "Paravirtual IPIs against the emulated device", measure);

}  // namespace
}  // namespace pvlab::bench::ipi_group
