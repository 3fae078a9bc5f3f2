// Which spinlock Linux with the CNA patch picks at boot. The patch was never merged, and without it
// `cna` would be `qspinlock`. Both the lock `auto` and the reports ask this.
#pragma once

#include "types.hpp"

namespace pvlab {

struct BootFacts {
  bool has_hypervisor;
  bool has_kick;  // and wait
  u32 cpus;
  bool has_several_nodes;
};

enum class BootLock : u8 { qspinlock, cna, pv_qspinlock, virt_spinlock };

struct BootChoice {
  BootLock lock;
  const char* name;
  const char* reason;
};

constexpr BootChoice choose_lock(BootFacts facts) {
  if (facts.cpus == 1) {
    return {BootLock::qspinlock, "qspinlock", "there is only one CPU"};
  }
  if (facts.has_hypervisor && facts.has_kick) {
    return {BootLock::pv_qspinlock, "pv-qspinlock", "the hypervisor offers wait and kick"};
  }
  if (facts.has_hypervisor) {
    return {BootLock::virt_spinlock, "virt-spinlock", "the hypervisor offers no wait and kick"};
  }
  if (facts.has_several_nodes) {
    return {BootLock::cna, "cna", "it sees no hypervisor, and several NUMA nodes"};
  }
  return {BootLock::qspinlock, "qspinlock", "it sees no hypervisor, and one NUMA node"};
}

}  // namespace pvlab
