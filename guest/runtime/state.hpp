// What the guest runtime keeps for a VM and for each vCPU.
//
// The runtime is a set of templates over a Machine, the thinnest layer that differs between a KVM
// guest, host threads and the simulator. Besides the Platform's memory, spinning and clock, a
// Machine has call(), out(), in(), pointer(), interrupt_entry(), vm_state() and cpu_state().
#pragma once

#include "experiment_block.hpp"
#include "hypercalls/abi.h"
#include "locks/random.hpp"
#include "locks/types.hpp"

namespace pvlab::guest {

// Written once at boot, then only read.
struct VmState {
  const pvlab_boot_info* boot;
  const u8* nodes;
  ExperimentBlock* experiment;  // null outside an experiment
  u64 features;                 // 0 without a hypervisor
  u64 spin_exit_after;
  u64 ticks_per_ns_q32;

  [[nodiscard]] bool offers(pvlab_call_number call) const {
    return (features >> static_cast<u32>(call) & 1U) != 0;
  }
};

// Private to one vCPU.
struct CpuState {
  Track* track;  // of the running context; null outside an experiment
  u32 interrupt_depth;
  Random random;
};

}  // namespace pvlab::guest
