#include "instruments.hpp"

namespace pvlab {

Window guest_window(Interval measured, const TickScale& scale, u64 sample_count) {
  const Ticks start = scale.reading_at(measured.start);
  const Ticks end = scale.reading_at(measured.end);
  const u64 count = std::min(sample_count, (end - start).count);
  return {start,
          end,
          {start, count == 0 ? 1 : (end - start).count / count, count},
          scale.reading_at(Instant{Nanos{long_acquisition_ns}}) - scale.origin};
}

Instruments::Instruments(Hypervisor& hypervisor, InstrumentSettings settings, TickScale scale,
                         const IdVector<VmId, ExperimentMemory>& experiments)
    : hypervisor_(hypervisor),
      settings_(std::move(settings)),
      recording_{.shape = hypervisor.settings().shape, .scale = scale, .experiments = experiments},
      recorder_(recording_.shape, scale, experiments, settings_.trace_capacity),
      injector_(hypervisor, experiments, scale) {
  recording_.preempted.resize(recording_.shape.total_vcpus());
  hypervisor.observe(*this);
  if (experiments.empty()) {
    open_window(Instant{});
  } else {
    hypervisor.set_window({never, never});
  }
}

Recording Instruments::finish() {
  recording_.window = hypervisor_.window();
  injector_.finish(recording_.window.end);
  hypervisor_.finish();
  for (const VmId vm : IdRange<VmId>(recording_.shape.vms)) {
    recording_.injections.push_back(injector_.counts(vm));
  }
  for (const VcpuId vcpu : recording_.preempted.ids()) {
    recording_.accounts.push_back(hypervisor_.account(vcpu));
  }
  return std::move(recording_);
}

void Instruments::spell_ended(VcpuId vcpu, VcpuState state, Interval time) {
  recorder_.add(Spell{time, hypervisor_.account(vcpu).times.steal, vcpu,
                      hypervisor_.scheduler().pcpu_of(vcpu), state},
                hypervisor_.window());
  if (is_stolen(state) && recording_.grid.count != 0) {
    sample_steal(vcpu, time);
  }
}

void Instruments::sample_steal(VcpuId vcpu, Interval time) {
  const TickInterval spell{recording_.scale.reading_at(time.start),
                           recording_.scale.reading_at(time.end)};
  if (!recording_.grid.has_instant_in(spell.start, spell.end)) {
    return;
  }
  SampledSteal& steal = recording_.preempted[vcpu];
  steal.spells.push_back(spell);
  const ExperimentMemory& memory = recording_.experiments[recording_.shape.vm_of(vcpu)];
  for (const Context context : {Context::task, Context::interrupt}) {
    // It has not run since the spell began.
    const Track& track = memory.track(recording_.shape.cpu_of(vcpu), context);
    if (track.activity == Activity::holding) {
      steal.holds.push_back({spell, track.current.lock});
    }
  }
}

void Instruments::signalled(SignalKind kind, VcpuId sender, VcpuId target, Instant now) {
  const Scheduler& scheduler = hypervisor_.scheduler();
  const Nanos absent =
      scheduler.state(target) == VcpuState::running ? 0ns : now - scheduler.state_since(target);
  recorder_.add(Signal{now, absent, sender, target, kind}, hypervisor_.window());
}

void Instruments::timer_fired(VcpuId /*vcpu*/, Interval exit) {
  if (hypervisor_.window().contains(exit.end)) {
    timer_lateness_.add(static_cast<u64>(exit.length().count()));
  }
}

bool Instruments::port_written(VcpuId vcpu, u16 port, u32 value, Instant now) {
  if (port != PVLAB_PORT_PROBE || recording_.experiments.empty()) {
    return false;
  }
  hypervisor_.count_exit(vcpu, ExitReason::probe, now);
  if (value == probe_ready && hypervisor_.window().start == never) {
    arrive_at_barrier(vcpu, now);
  } else if (value < probe_point_count) {
    injector_.claimed(vcpu, static_cast<ProbePoint>(value), now);
  }
  return true;
}

void Instruments::open_window(Instant start) {
  hypervisor_.set_window({start, start + settings_.duration});
  injector_.start(settings_.preemptions, hypervisor_.window());
}

void Instruments::arrive_at_barrier(VcpuId vcpu, Instant now) {
  hypervisor_.park(vcpu, now);
  if (++at_barrier_ < recording_.shape.total_vcpus() || hypervisor_.is_over(now)) {
    return;
  }
  open_window(now + settings_.warm_up);
  const Window window =
      guest_window(hypervisor_.window(), recording_.scale, settings_.sample_count);
  recording_.grid = window.grid;
  for (const ExperimentMemory& memory : recording_.experiments) {
    memory.block().window = window;
  }
  hypervisor_.unpark_all(now);
}

}  // namespace pvlab
