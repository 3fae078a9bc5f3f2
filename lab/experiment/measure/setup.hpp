// From a Config to what the hypervisor and the guest are told. Every engine uses these.
#pragma once

#include "lab/experiment/config.hpp"
#include "vmm/hypervisor/hypervisor.hpp"

namespace pvlab {

// How many instants of a run have the lock's state sampled.
u64 sample_count(const Config& config);
ExperimentLayout experiment_layout(const Config& config);

// Sets up the block at the start of `zeroed`, which has experiment_layout().bytes().
ExperimentMemory place_experiment(std::span<std::byte> zeroed, const Config& config, VmId vm,
                                  u64 work_per_ms);

// A VM's nodes are equal runs of consecutive vCPUs.
NodeId guest_node(const Config& config, CpuId cpu);

// All but the addresses, which are the engine's to fill in.
pvlab_boot_info boot_info(const Config& config, VmId vm, pvlab_hypervisor hypervisor, u64 hertz);

// vCPUs are spread evenly, and each guest node keeps to one host node where there are enough.
HypervisorSettings hypervisor_settings(const Config& config, IdVector<PcpuId, NodeId> pcpu_nodes,
                                       TickScale scale);

}  // namespace pvlab
