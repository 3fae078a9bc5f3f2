// What the measuring itself adds to an acquisition.
#include "guest/workloads/workload.hpp"
#include "locks/native_platform.hpp"
#include "locks/tas.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/microbenchmark.hpp"
#include "vmm/measure/setup.hpp"
#include "vmm/support/host_clock.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::bench {
namespace {

constexpr std::size_t rounds = 31;

struct Host : guest::HardwareMachine<Host, 1> {
  using Machine = Host;

  [[gnu::always_inline]] static Ticks now() { return host_ticks(); }
  // The starting barrier of a single CPU is already open.
  static void out(pvlab_port /*port*/, u32 /*value*/) {}
};

Isolated<Tas<NativePlatform>> lock;

void unmeasured(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    guest::acquire(lock.value);
    guest::release(lock.value);
  }
}

// The floor: an acquisition is timed when it is requested, granted and released.
void three_readings(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(Host::now());
    benchmark::DoNotOptimize(Host::now());
    benchmark::DoNotOptimize(Host::now());
  }
}

// Inside the window of a run of the default length, so that it samples at the usual rate.
void measured(benchmark::State& state) {
  const Config config = built_in_config("tas", 1);
  const Mapping memory = Mapping::anonymous(experiment_layout(config).bytes());
  ExperimentBlock& block =
      place_experiment(memory.bytes(), config, VmId{0}, host_work_per_ms()).block();
  Host::vm_state().experiment = &block;
  guest::Meter<Host> meter(Context::task);
  meter.get_ready();
  const u64 hertz = host_tick_hertz();
  block.window = guest_window({Instant{}, Instant{config.duration}}, {host_ticks(), hertz},
                              sample_count(config));

  for ([[maybe_unused]] const auto iteration : state) {
    meter.about_to_lock(0);
    guest::acquire(lock.value);
    meter.locked();
    meter.about_to_unlock();
    guest::release(lock.value);
    meter.unlocked();
  }
  if (meter.track().acquisitions != static_cast<u64>(state.iterations())) {
    throw std::runtime_error("the meter's window ended before the benchmark did");
  }
}

Comparisons measure() {
  const std::vector<Samples> times = interleave<double>(
      rounds,
      {microbenchmark(measured), microbenchmark(unmeasured), microbenchmark(three_readings)});
  return {{"measuring one acquisition", "ns", combine(times[0], times[1], std::minus<>()),
           "3 clock readings", times[2]}};
}

const Registration registration("meter", "The cost of the measuring, per acquisition", measure);

}  // namespace
}  // namespace pvlab::bench
