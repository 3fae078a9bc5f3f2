// What the measuring itself adds to an acquisition.
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/metering.hpp"
#include "tests/bench/harness/microbenchmark.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::bench::meter_group {
namespace {

constexpr std::size_t rounds = 31;

// The floor: an acquisition is timed when it is requested, granted and released.
void three_readings(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(host_ticks());
    benchmark::DoNotOptimize(host_ticks());
    benchmark::DoNotOptimize(host_ticks());
  }
}

void measured(benchmark::State& state) { meter_acquisitions(state, Logs::as_usual); }

Comparisons measure() {
  const std::vector<Samples> times =
      interleave<double>(rounds, {microbenchmark(measured), microbenchmark(unmeasured_acquisitions),
                                  microbenchmark(three_readings)});
  return {{"measuring one acquisition", "ns", combine(times[0], times[1], std::minus<>()),
           "3 clock readings", times[2]}};
}

const Registration registration("meter", "The cost of the measuring, per acquisition", measure);

}  // namespace
}  // namespace pvlab::bench::meter_group
