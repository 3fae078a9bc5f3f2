// Keeps sweeps that run side by side, such as shards, off the CPUs that one of them is timing.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "vmm/support/host_cpus.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab {

// A flock on each CPU's folder in sysfs: every user has those, and a killed holder leaves nothing.
class CpuLease {
 public:
  enum class Use : u8 { shared, alone };

  // `keep_waiting` is asked before a wait for another holder, and again after each signal.
  CpuLease(std::span<const HostCpu> cpus, Use use,
           const std::function<bool(HostCpu)>& keep_waiting);

 private:
  std::vector<FileDescriptor> locks_;
};

}  // namespace pvlab
