// Starvation and collapse, as a run's figures show them.
#pragma once

#include "result.hpp"

namespace pvlab {

// No handover between running CPUs takes this long.
inline constexpr Nanos longest_handover = 10us;

// Those that had time to run, waited long, and got under a hundredth of their VM's mean.
std::vector<VcpuResult> starved_vcpus(const RunResult& result);
// The lock was seldom in use, and mostly waited for a vCPU that was off its CPU.
bool has_collapsed(const RunResult& result, VmId vm);

// Such as "vCPU 1" or "vCPUs 0,2-5", by their numbers in one VM, in rising order.
std::string name_vcpus(std::span<const CpuId> cpus);

}  // namespace pvlab
