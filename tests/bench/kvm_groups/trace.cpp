// What --trace costs, and what is left of that without it.
#include "lab/experiment/instruments/recorder.hpp"
#include "lab/experiment/measure/setup.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/metering.hpp"
#include "tests/bench/harness/microbenchmark.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::bench::trace_group {
namespace {

constexpr u32 full_capacity = 100'000;

void acquisitions_untraced(benchmark::State& state) { meter_acquisitions(state, Logs::as_usual); }
void acquisitions_unlogged(benchmark::State& state) { meter_acquisitions(state, Logs::none); }

// Four vCPUs that change state every 50 us, pruning included.
template <u32 TraceCapacity>
void spells(benchmark::State& state) {
  Config config = built_in_config("tas", 1);
  config.shape.vcpus_per_vm = 4;
  const Mapping memory = Mapping::anonymous(experiment_layout(config).bytes());
  IdVector<VmId, ExperimentMemory> experiments;
  experiments.push_back(place_experiment(memory.bytes(), config, VmId{0}, 1));
  Recorder recorder(config.shape, {}, experiments, TraceCapacity);
  Random random(1);
  Instant now{};
  for ([[maybe_unused]] const auto iteration : state) {
    const Instant start = std::exchange(now, now + Nanos{random.below(100'000)});
    const VcpuId vcpu{static_cast<u32>(random.below(4))};
    recorder.add(Spell{.time = {start, now}, .vcpu = vcpu, .state = VcpuState::runnable},
                 {Instant{}, never});
  }
}

std::function<double()> acquisitions_per_ms(Config config, u32 trace_capacity) {
  config.duration = 100ms;
  config.trace_capacity = trace_capacity;
  return [config] {
    const RunResult result = run_expecting(RunStatus::ok, config);
    return static_cast<double>(result.total.acquisitions) / (1000 * in_seconds(result.elapsed));
  };
}

Comparison traced_throughput(const std::string& name, const Config& config) {
  const std::vector<Samples> rates = interleave<double>(
      11, {acquisitions_per_ms(config, full_capacity), acquisitions_per_ms(config, 0)});
  return {"traced: " + name, "per ms", rates[0], "untraced", rates[1], at_least(0.95)};
}

Comparisons measure() {
  // One vCPU, since the time to move a line between two drifts by more than tracing costs.
  Config saturated = built_in_config("qspinlock", 1);
  saturated.think = 0ns;
  Config overcommitted = built_in_config("pv-qspinlock", 2);
  overcommitted.shape.vcpus_per_vm = 4;
  const std::vector<Samples> times = interleave<double>(
      21, {microbenchmark(acquisitions_untraced), microbenchmark(acquisitions_unlogged),
           microbenchmark(spells<0>), microbenchmark(spells<full_capacity>)});
  const Samples exit(
      times[0].size(),
      static_cast<double>(examine_kvm(saturated.kvm_device).exit_round_trip.count()));
  return {{"off: one acquisition", "ns", times[0], "nothing logged", times[1], at_most(1.02)},
          {"off: one change of state", "ns", times[2], "one exit", exit, at_most(0.02)},
          {"traced: one change of state", "ns", times[3], "one exit", exit},
          traced_throughput("qspinlock, 1 vCPU, --think 0", saturated),
          traced_throughput("pv-qspinlock, 4 vCPUs on 2", overcommitted)};
}

const Registration registration("trace", "The cost of --trace, and of the stall report", measure);

}  // namespace
}  // namespace pvlab::bench::trace_group
