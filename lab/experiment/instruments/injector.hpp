// Carries out preemption plans.
#pragma once

#include <array>
#include <set>
#include <tuple>
#include <vector>

#include "breakpoint.hpp"
#include "experiment_memory.hpp"
#include "lab/experiment/preemption_plan.hpp"
#include "vmm/hypervisor/scheduler.hpp"

namespace pvlab {

// By the state that the vCPU was in, whatever the plan aimed at.
struct InjectionCounts {
  u64 holder = 0;
  u64 waiter = 0;
  u64 outside = 0;
  u64 missed = 0;
};

class Injector {
 public:
  Injector(VmShape shape, Scheduler& scheduler,
           IdVector<VmId, std::optional<ExperimentMemory>> experiments, TickScale scale);

  // Plans that aim at an instruction need this before start().
  void attach_code(VmId vm, const GuestMemory& memory) { vms_[vm].code = memory; }
  void start(const std::vector<PreemptionPlan>& plans, Interval window, u64 seed);
  // A running vCPU has hit an int3 at `address`. False if it is the guest's own.
  bool trapped(VcpuId vcpu, GuestAddress address, Instant now);
  // A running vCPU has claimed the preemption armed at `point`.
  void claimed(VcpuId vcpu, ProbePoint point, Instant now);
  // Starts the timed preemptions that are due, but for those of vCPUs running on other pCPUs.
  void fire(PcpuId pcpu, Instant now);
  [[nodiscard]] Instant next_due(VcpuId vcpu) const;
  // When fire() next has a breakpoint to set.
  [[nodiscard]] Instant next_breakpoint() const;
  // Counts what was due before `end` and never happened as missed.
  void finish(Instant end);

  [[nodiscard]] const InjectionCounts& counts(VmId vm) const { return vms_[vm].counts; }

 private:
  struct Trap {
    VmId vm;
    Timetable timetable;
    Breakpoint breakpoint;
  };

  struct Vm {
    GuestMemory code;
    std::array<std::optional<Timetable>, probe_point_count> claimable;
    InjectionCounts counts;
  };

  struct Timed {
    Instant due;
    VcpuId vcpu;
    std::size_t index;  // into the vCPU's timetables

    friend bool operator<(const Timed& a, const Timed& b) {
      return std::tie(a.due, a.vcpu, a.index) < std::tie(b.due, b.vcpu, b.index);
    }
  };

  void schedule(VcpuId vcpu, std::size_t index);
  void preempt(const Timed& timed, Instant now);
  void serve_claim(VcpuId vcpu, Timetable& timetable, Instant now);
  void count_hit(VcpuId vcpu);

  VmShape shape_;
  Scheduler& scheduler_;
  IdVector<VmId, std::optional<ExperimentMemory>> experiments_;
  TickScale scale_;
  IdVector<VmId, Vm> vms_;
  // Each vCPU knows its own next preemption, so its pCPU can set a timer without being poked.
  IdVector<VcpuId, std::vector<Timetable>> timetables_;
  std::set<Timed> timed_;
  std::vector<Trap> traps_;
};

}  // namespace pvlab
