#include "wind_down_watch.hpp"

namespace pvlab {

WindDownWatch::WindDownWatch(Hypervisor& hypervisor,
                             const IdVector<VmId, ExperimentMemory>& experiments, TickScale scale,
                             Instant now)
    : hypervisor_(hypervisor),
      shape_(hypervisor.settings().shape),
      scale_(scale),
      credited_until_(shape_.total_vcpus(), now),
      last_progress_(now),
      next_look_(now + turn_) {
  for (const ExperimentMemory& memory : experiments) {
    vms_.emplace_back(memory, shape_.vcpus_per_vm);
    endings_.push_back(memory.lock_count() != 0 ? Ending::timed_out : Ending::not_watched);
  }
  hypervisor.set_slice(turn_, now);
}

void WindDownWatch::credit(VcpuId vcpu, Interval time) {
  time.start = std::max(time.start, std::exchange(credited_until_[vcpu], time.end));
  vms_[shape_.vm_of(vcpu)].credit(shape_.cpu_of(vcpu), time.length());
}

bool WindDownWatch::look_at(VmId vm, Instant now) {
  const bool has_progressed = vms_[vm].notice_progress();
  vms_[vm].notice_pauses(scale_, now);
  const Scheduler& scheduler = hypervisor_.scheduler();
  for (const CpuId cpu : IdRange<CpuId>(shape_.vcpus_per_vm)) {
    const VcpuId vcpu = shape_.vcpu(vm, cpu);
    if (scheduler.state(vcpu) == VcpuState::halted && !scheduler.has_timer(vcpu)) {
      vms_[vm].credit_in_full(cpu);
    }
  }
  endings_[vm] = vms_[vm].ending().value_or(Ending::timed_out);
  return has_progressed;
}

void WindDownWatch::look(Instant now) {
  if (now < next_look_) {
    return;
  }
  for (const VmId vm : vms_.ids()) {
    if (endings_[vm] == Ending::timed_out && look_at(vm, now)) {
      last_progress_ = now;
    }
  }
  // On a slow host a short turn may be over before the guest has been entered.
  const auto turns_in_a_round = static_cast<i64>(
      shape_.total_vcpus() / hypervisor_.settings().scheduler.pcpu_nodes.size() + 1);
  if (now - last_progress_ > 4 * turns_in_a_round * turn_ && turn_ < WindDown::longest_turn) {
    hypervisor_.set_slice(turn_ *= 2, now);
  }
  next_look_ = now + turn_;
  if (std::ranges::count(endings_, Ending::timed_out) == 0) {
    hypervisor_.cut_short(now);
  }
}

}  // namespace pvlab
