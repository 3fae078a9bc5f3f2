// How a run under the hypervisor ended, in words.
#pragma once

#include <functional>

#include "lab/experiment/result.hpp"
#include "vmm/hypervisor/hypervisor.hpp"

namespace pvlab {

// What an engine can tell of a stopped vCPU.
struct VcpuInspector {
  std::function<std::string(VcpuId)> place;    // empty if unknown
  std::function<std::string(VcpuId)> details;  // whole lines, for a crash
};

enum class StopReason : u8 { ran_its_course, interrupted, boot_timed_out };

// Completes the status and the failure text of what measure() returned.
void diagnose(RunResult& result, StopReason stop_reason, const Hypervisor& hypervisor,
              const VcpuInspector& inspector);

}  // namespace pvlab
