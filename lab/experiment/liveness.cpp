#include "liveness.hpp"

#include "lab/text/cpu_list.hpp"

namespace pvlab {

std::vector<VcpuResult> starved_vcpus(const RunResult& result) {
  std::vector<VcpuResult> starved;
  for (const VcpuResult& vcpu : result.vcpus) {
    const u64 mean = number(vcpu.vm) < result.vms.size()
                         ? result.vms[vcpu.vm].acquisitions / result.config.shape.vcpus_per_vm
                         : 0;
    if (100 * vcpu.acquisitions + 10 <= mean && vcpu.longest_wait >= result.elapsed / 10 &&
        vcpu.times.run + vcpu.times.halt >= result.elapsed / 10) {
      starved.push_back(vcpu);
    }
  }
  return starved;
}

bool has_collapsed(const RunResult& result, VmId vm) {
  const Figures& figures = result.vms[vm];
  if (!figures.lock_time) {
    return false;
  }
  const Nanos idle =
      figures.lock_time->free_with_waiters + figures.lock_time->held_preempted.value_or(0ns);
  // With every waiter preempted too, the lock counts as free.
  const bool seldom_held = figures.lock_time->held_running < result.elapsed / 10;
  const bool is_preempted = result.config.is_overcommitted() || !result.config.preemptions.empty();
  return is_preempted && seldom_held && idle > result.elapsed / 2 &&
         idle / static_cast<i64>(figures.acquisitions + 1) > longest_handover;
}

std::string name_vcpus(std::span<const CpuId> cpus) {
  std::vector<HostCpu> numbers;
  for (const CpuId cpu : cpus) {
    numbers.push_back(HostCpu{number(cpu)});
  }
  return (cpus.size() == 1 ? "vCPU " : "vCPUs ") + spell_cpu_list(numbers);
}

}  // namespace pvlab
