#include "setup.hpp"

#include <map>
#include <new>

namespace pvlab {
namespace {

// KVM's pause-loop window grows from 4096 cycles; an exit to user space costs far more than its
// exits do, so this one waits longer.
constexpr u64 spins_before_exit = 1024;

Choice choice_of(const Selection& selection) {
  Choice choice{.values = selection.values};
  selection.name.copy(choice.name.data(), choice.name.size() - 1);
  return choice;
}

u64 work_in(Nanos time, u64 work_per_ms) {
  return static_cast<u64>((__uint128_t{work_per_ms} * static_cast<u64>(time.count()) + 500'000) /
                          1'000'000);
}

// The pCPUs that each guest node's vCPUs start on.
std::vector<std::vector<PcpuId>> pcpus_by_guest_node(const Config& config,
                                                     const IdVector<PcpuId, NodeId>& pcpu_nodes) {
  std::map<NodeId, std::vector<PcpuId>> by_host_node;
  for (const PcpuId pcpu : pcpu_nodes.ids()) {
    by_host_node[pcpu_nodes[pcpu]].push_back(pcpu);
  }
  const std::size_t group_count = by_host_node.size() >= config.nodes ? config.nodes : 1;
  std::vector<std::vector<PcpuId>> groups(group_count);
  std::size_t index = 0;
  for (const auto& [node, pcpus] : by_host_node) {
    std::vector<PcpuId>& group = groups[index++ * group_count / by_host_node.size()];
    group.insert(group.end(), pcpus.begin(), pcpus.end());
  }
  return groups;
}

}  // namespace

u64 sample_count(const Config& config) {
  // Any running vCPU may log every instant, so a big machine takes fewer.
  return std::clamp<u64>((u64{1} << 18U) / config.cpus.size(), 1024, 8192);
}

ExperimentLayout experiment_layout(const Config& config) {
  return {config.shape.vcpus_per_vm, sample_count(config),
          config.trace_capacity / config.shape.total_vcpus()};
}

ExperimentMemory place_experiment(std::span<std::byte> zeroed, const Config& config, VmId vm,
                                  u64 work_per_ms) {
  const u64 samples = sample_count(config);
  auto* block = new (zeroed.data()) ExperimentBlock;
  block->plan = {
      .lock = choice_of(config.programs[vm].lock),
      .workload = choice_of(config.programs[vm].workload),
      .hold_work = work_in(config.hold, work_per_ms),
      .think_work = work_in(config.think, work_per_ms),
      .work_per_ms = work_per_ms,
      .lines = config.lines,
      .vcpu_count = config.shape.vcpus_per_vm,
      .sample_capacity = samples,
      .samples_expected =
          std::min(samples, samples * config.cpus.size() / config.shape.total_vcpus()),
      .traced_capacity = experiment_layout(config).traced_capacity(),
  };
  return {*block, experiment_layout(config)};
}

NodeId guest_node(const Config& config, CpuId cpu) {
  return NodeId{number(cpu) * config.nodes / config.shape.vcpus_per_vm};
}

pvlab_boot_info boot_info(const Config& config, VmId vm, pvlab_hypervisor hypervisor, u64 hertz) {
  return {
      .version = PVLAB_BOOT_INFO_VERSION,
      .size = sizeof(pvlab_boot_info),
      .hypervisor = config.hidden.has(Feature::hypervisor) ? PVLAB_HYPERVISOR_NONE : hypervisor,
      .vm_id = number(vm),
      .vcpu_count = config.shape.vcpus_per_vm,
      .node_count = config.nodes,
      .tsc_hz = hertz,
      .seed = config.seed,
      .spin_exit_after = config.switches.yield_on_spin ? spins_before_exit : 0,
  };
}

HypervisorSettings hypervisor_settings(const Config& config, IdVector<PcpuId, NodeId> pcpu_nodes,
                                       TickScale scale) {
  const std::vector<std::vector<PcpuId>> groups = pcpus_by_guest_node(config, pcpu_nodes);
  std::vector<std::size_t> placed(groups.size());
  IdVector<VcpuId, PcpuId> homes;
  for (const VcpuId vcpu : IdRange<VcpuId>(config.shape.total_vcpus())) {
    const std::size_t group = number(guest_node(config, config.shape.cpu_of(vcpu))) % groups.size();
    homes.push_back(groups[group][placed[group]++ % groups[group].size()]);
  }
  return {
      .shape = config.shape,
      .scheduler = {.slice = config.slice,
                    .pinned = config.pinned,
                    .halt_polling = config.switches.halt_polling,
                    .seed = config.seed,
                    .pcpu_nodes = std::move(pcpu_nodes),
                    .homes = std::move(homes)},
      .hidden = config.hidden,
      .switches = config.switches,
      .preemptions = config.preemptions,
      .scale = scale,
      .warm_up = config.warm_up,
      .duration = config.image ? config.timeout : config.duration,
      .sample_count = config.image ? 0 : sample_count(config),
      .trace_capacity = config.trace_capacity,
  };
}

}  // namespace pvlab
