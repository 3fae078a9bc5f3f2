// The host's processors, as Linux numbers them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "time.hpp"

namespace pvlab {

enum class HostCpu : u32 {};
constexpr u32 number(HostCpu cpu) { return static_cast<u32>(cpu); }

// Those that this process may run on, in rising order. They may be sparse.
std::vector<HostCpu> allowed_cpus();
// 0 if Linux does not say.
NodeId node_of(HostCpu cpu);
// How many CPUs' worth of time this process's cgroups allow, if any sets a quota.
std::optional<double> cgroup_cpu_quota();

// Binds the calling thread. Throws HostError.
void run_only_on(std::span<const HostCpu> cpus);

// Time for which the calling thread has been runnable but kept waiting by Linux, if Linux counts
// it.
std::optional<Nanos> own_run_queue_delay();
// Time that a hypervisor beneath this host has taken from these CPUs, in steps of 10 ms.
Nanos stolen_from(std::span<const HostCpu> cpus);

}  // namespace pvlab
