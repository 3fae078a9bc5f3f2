// The run's course, and the accounting that follows the scheduler.
#include "hypervisor.hpp"

#include "hypercalls/steal_record.hpp"
#include "locks/hardware.hpp"
#include "offered_calls.hpp"

namespace pvlab {
namespace {

IdVector<VmId, std::optional<ExperimentMemory>> experiments_of(
    const IdVector<VmId, VmAttachment>& vms) {
  IdVector<VmId, std::optional<ExperimentMemory>> experiments;
  for (const VmAttachment& vm : vms) {
    experiments.push_back(vm.experiment);
  }
  return experiments;
}

IdVector<VmId, ExperimentMemory> built_in_guests_of(const IdVector<VmId, VmAttachment>& vms) {
  IdVector<VmId, ExperimentMemory> experiments;
  for (const VmAttachment& vm : vms) {
    if (vm.experiment) {
      experiments.push_back(*vm.experiment);
    }
  }
  return experiments;
}

}  // namespace

Hypervisor::Hypervisor(HypervisorSettings settings, IdVector<VmId, VmAttachment> vms,
                       Mechanism& mechanism)
    : settings_(std::move(settings)),
      mechanism_(mechanism),
      vcpus_(settings_.shape.total_vcpus()),
      journal_(settings_.shape, settings_.scale, built_in_guests_of(vms), settings_.trace_capacity),
      scheduler_(settings_.scheduler, *this),
      injector_(settings_.shape, scheduler_, experiments_of(vms), settings_.scale),
      offered_calls_(offered_calls(settings_.hidden)) {
  for (const VmAttachment& vm : vms) {
    vms_.push_back({vm});
  }
  for (const VmId vm : vms.ids()) {
    injector_.attach_code(vm, vms[vm].memory);
  }
  if (!vms.front().experiment) {
    open_window({Instant{}, settings_.duration ? Instant{*settings_.duration} : never});
  }
}

Dispatch Hypervisor::dispatch(PcpuId pcpu, Instant now) {
  injector_.fire(pcpu, now);
  Dispatch decision = scheduler_.dispatch(pcpu, now);
  // The other vCPUs of a VM that has ended stop as they come up.
  while (decision.vcpu && vms_[settings_.shape.vm_of(*decision.vcpu)].end) {
    scheduler_.stop(*decision.vcpu, now);
    decision = scheduler_.dispatch(pcpu, now);
  }
  if (decision.vcpu) {
    decision.until = std::min(decision.until, injector_.next_due(*decision.vcpu));
  }
  decision.until = std::min({decision.until, injector_.next_breakpoint(), window_.end});
  return decision;
}

void Hypervisor::count_exit(VcpuId vcpu, ExitReason reason, Instant now) {
  if (window_.contains(now)) {
    ++vcpus_[vcpu].account.exits.at(static_cast<std::size_t>(reason));
  }
}

void Hypervisor::timer_exit(VcpuId vcpu, Interval exit) {
  count_exit(vcpu, ExitReason::timer, exit.end);
  vcpus_[vcpu].last_timer_exit = exit;
}

bool Hypervisor::breakpoint(VcpuId vcpu, GuestAddress address, Instant now) {
  const bool is_ours = injector_.trapped(vcpu, address, now);
  if (is_ours) {
    count_exit(vcpu, ExitReason::probe, now);
  }
  return is_ours;
}

void Hypervisor::crash(VcpuId vcpu, std::string cause, Instant now) {
  end_vm({.kind = VmEnd::Kind::crashed, .vcpu = vcpu, .cause = std::move(cause)}, now);
}

void Hypervisor::cut_short(Instant now) {
  window_.end = std::min(window_.end, now);
  window_.start = std::min(window_.start, window_.end);
  for (const PcpuId pcpu : settings_.scheduler.pcpu_nodes.ids()) {
    scheduler_.poke(pcpu);
  }
}

void Hypervisor::finish() {
  injector_.finish(window_.end);
  for (const VcpuId id : vcpus_.ids()) {
    account_for(id, scheduler_.state(id), {scheduler_.state_since(id), window_.end});
  }
}

TimeSplit Hypervisor::times_until(VcpuId vcpu, Instant now) const {
  TimeSplit times = vcpus_[vcpu].account.times;
  times.add(scheduler_.state(vcpu), window_.overlap({scheduler_.state_since(vcpu), now}));
  return times;
}

const char* Hypervisor::describe_state(VcpuId vcpu) const {
  switch (vcpus_[vcpu].presence) {
    case Presence::at_barrier:
      return "ready to start";
    case Presence::offline:
      return "offline";
    case Presence::done:
      return "finished";
    case Presence::online:
      break;
  }
  if (scheduler_.state(vcpu) == VcpuState::halted) {
    return scheduler_.has_timer(vcpu) ? "sleeping" : "waiting for a kick or an IPI";
  }
  return is_stolen(scheduler_.state(vcpu)) ? "preempted" : "running";
}

void Hypervisor::state_changed(VcpuId id, VcpuState from, Interval spent, VcpuState to) {
  Vcpu& vcpu = vcpus_[id];
  const Interval exit = std::exchange(vcpu.last_timer_exit, {});
  if (from == VcpuState::running && to == VcpuState::runnable && exit.end == spent.end &&
      exit.start > spent.start) {
    state_changed(id, from, {spent.start, exit.start}, to);
    state_changed(id, to, exit, to);
    return;
  }
  vcpu.just_woken = from == VcpuState::halted;
  account_for(id, from, spent);
  if (vcpu.steal_record != nullptr) {
    publish_steal(vcpu, from, spent.length(), to);
  }
}

void Hypervisor::account_for(VcpuId id, VcpuState state, Interval spent) {
  Vcpu& vcpu = vcpus_[id];
  vcpu.account.times.add(state, window_.overlap(spent));
  journal_.add(Spell{spent, vcpu.account.times.steal, id, scheduler_.pcpu_of(id), state}, window_);
  if (is_stolen(state) && grid_.count != 0) {
    const TickInterval ticks{settings_.scale.reading_at(spent.start),
                             settings_.scale.reading_at(spent.end)};
    if (grid_.has_instant_in(ticks.start, ticks.end)) {
      vcpu.account.preempted.push_back(ticks);
      const ExperimentMemory& memory = vms_[settings_.shape.vm_of(id)].attached.experiment.value();
      for (const Context context : {Context::task, Context::interrupt}) {
        // It has not run since the spell began.
        const Track& track = memory.track(settings_.shape.cpu_of(id), context);
        if (track.activity == Activity::holding) {
          vcpu.account.preempted_holds.push_back({ticks, track.current.lock});
        }
      }
    }
  }
}

void Hypervisor::publish_steal(Vcpu& vcpu, VcpuState from, Nanos spent, VcpuState to) {
  // Under another scheduler, waiting for a CPU is that one's to report.
  const auto counts = [&](VcpuState state) {
    return mechanism_.schedules_beneath() ? state == VcpuState::suspended : is_stolen(state);
  };
  pvlab_steal_record& record = *vcpu.steal_record;
  if (counts(from)) {
    vcpu.unpublished_steal += spent;
  }
  if (to == VcpuState::running && vcpu.unpublished_steal > 0ns) {
    abi::add_steal<HardwareAtomics>(
        record, static_cast<u64>(std::exchange(vcpu.unpublished_steal, 0ns).count()));
  }
  if (counts(from) != counts(to)) {
    HardwareAtomics::store(record.preempted, counts(to) ? 1 : 0, Order::relaxed);
    mechanism_.wrote(&record);
  }
}

void Hypervisor::open_window(Interval window) {
  window_ = window;
  injector_.start(settings_.preemptions, window, settings_.scheduler.seed);
}

void Hypervisor::arrive_at_barrier(VcpuId id, Instant now) {
  vcpus_[id].presence = Presence::at_barrier;
  scheduler_.stop(id, now);
  if (++at_barrier_ < vcpus_.size() || is_over(now)) {
    return;
  }
  const Instant start = now + settings_.warm_up;
  open_window({start, settings_.duration ? start + *settings_.duration : never});
  const Window window = guest_window(window_, settings_.scale, settings_.sample_count);
  grid_ = window.grid;
  for (const Vm& vm : vms_) {
    vm.attached.experiment.value().block().window = window;
  }
  for (Vcpu& vcpu : vcpus_) {
    vcpu.presence = Presence::online;
  }
  scheduler_.restart(now);
}

void Hypervisor::end_vm(VmEnd end, Instant now) {
  const VmId id = settings_.shape.vm_of(end.vcpu);
  Vm& vm = vms_[id];
  if (vm.end) {
    return;
  }
  const bool failed = end.kind != VmEnd::Kind::exited || end.exit_code != 0;
  vm.end = std::move(end);
  if (failed || std::all_of(vms_.begin(), vms_.end(), [](const Vm& each) { return each.end; })) {
    cut_short(now);
  }
  for (const CpuId cpu : IdRange<CpuId>(settings_.shape.vcpus_per_vm)) {
    scheduler_.poke(scheduler_.pcpu_of(settings_.shape.vcpu(id, cpu)));
  }
}

// Only a vCPU of the same VM, or a timer, can wake another.
void Hypervisor::end_vm_if_still(VcpuId last_active, Instant now) {
  const VmId vm = settings_.shape.vm_of(last_active);
  bool any_waits = false;
  bool any_done = false;
  for (const CpuId cpu : IdRange<CpuId>(settings_.shape.vcpus_per_vm)) {
    const VcpuId id = settings_.shape.vcpu(vm, cpu);
    const Presence presence = vcpus_[id].presence;
    const bool waits = presence == Presence::online && scheduler_.state(id) == VcpuState::halted &&
                       !scheduler_.has_timer(id);
    if (!waits && presence != Presence::offline && presence != Presence::done) {
      return;
    }
    any_waits |= waits;
    any_done |= presence == Presence::done;
  }
  end_vm({any_done && !any_waits ? VmEnd::Kind::exited : VmEnd::Kind::deadlocked, last_active},
         now);
}

}  // namespace pvlab
