#include "metering.hpp"

#include "configs.hpp"
#include "guest/runtime/hardware_machine.hpp"
#include "guest/workloads/workload.hpp"
#include "lab/experiment/measure/setup.hpp"
#include "lab/experiment/work_rate.hpp"
#include "locks/native_platform.hpp"
#include "locks/tas.hpp"
#include "vmm/support/host_clock.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::bench {
namespace {

struct Host : guest::HardwareMachine<Host, 1> {
  using Machine = Host;

  [[gnu::always_inline]] static Ticks now() { return host_ticks(); }
  // The starting barrier of a single CPU is already open.
  static void out(pvlab_port /*port*/, u32 /*value*/) {}
};

Isolated<Tas<NativePlatform>> lock;

}  // namespace

void unmeasured_acquisitions(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    guest::acquire(lock.value);
    guest::release(lock.value);
  }
}

void meter_acquisitions(benchmark::State& state, Logs logs) {
  const Config config = built_in_config("tas", 1);
  const Mapping memory = Mapping::anonymous(experiment_layout(config).bytes());
  ExperimentBlock& block =
      place_experiment(memory.bytes(), config, VmId{0}, host_work_per_ms()).block();
  Host::vm_state().experiment = &block;
  guest::Meter<Host> meter(Context::task);
  meter.get_ready();
  const u64 hertz = host_tick_hertz();
  block.window = guest_window(Instant{}, {Instant{}, Instant{config.duration}},
                              {host_ticks(), hertz}, sample_count(config));
  if (logs == Logs::none) {
    block.window.long_acquisition = Ticks::never();
    meter.track().next_instant = Ticks::never();
    meter.track().shortest_kept_wait = Ticks::never();
  }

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

}  // namespace pvlab::bench
