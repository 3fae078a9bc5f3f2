// Winds down the VMs of a hypervisor, and ends the run when each has its Ending.
#pragma once

#include "vmm/hypervisor/hypervisor.hpp"
#include "wind_down.hpp"

namespace pvlab {

class WindDownWatch {
 public:
  // At the end of the window. Watches the VMs that have a lock.
  WindDownWatch(Hypervisor& hypervisor, const IdVector<VmId, ExperimentMemory>& experiments,
                TickScale scale, Instant now);

  // The vCPU was running or halted during `time`.
  void credit(VcpuId vcpu, Interval time);
  void look(Instant now);
  [[nodiscard]] Instant next_look() const { return next_look_; }

  // `timed_out` while there is none yet.
  [[nodiscard]] const IdVector<VmId, Ending>& endings() const { return endings_; }

 private:
  // True if the VM has got further.
  bool look_at(VmId vm, Instant now);

  Hypervisor& hypervisor_;
  VmShape shape_;
  TickScale scale_;
  IdVector<VmId, WindDown> vms_;
  IdVector<VmId, Ending> endings_;
  IdVector<VcpuId, Instant> credited_until_;
  Nanos turn_ = WindDown::first_turn;
  Instant last_progress_;
  Instant next_look_;
};

}  // namespace pvlab
