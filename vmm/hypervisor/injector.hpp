// Carries out preemption plans.
#pragma once

#include <array>
#include <set>
#include <tuple>
#include <vector>

#include "experiment_memory.hpp"
#include "preemption_plan.hpp"
#include "scheduler.hpp"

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

  void start(const std::vector<PreemptionPlan>& plans, Interval window, u64 seed);
  // A running vCPU has claimed the preemption armed at `point`.
  void claimed(VcpuId vcpu, ProbePoint point, Instant now);
  // Starts the timed preemptions that are due, but for those of vCPUs running on other pCPUs.
  void fire(PcpuId pcpu, Instant now);
  [[nodiscard]] Instant next_due(VcpuId vcpu) const;
  // Counts what was due before `end` and never happened as missed.
  void finish(Instant end);

  [[nodiscard]] const InjectionCounts& counts(VmId vm) const { return vms_[vm].counts; }

 private:
  struct Vm {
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
  void count_hit(VcpuId vcpu);

  VmShape shape_;
  Scheduler& scheduler_;
  IdVector<VmId, std::optional<ExperimentMemory>> experiments_;
  TickScale scale_;
  IdVector<VmId, Vm> vms_;
  // Each vCPU knows its own next preemption, so its pCPU can set a timer without being poked.
  IdVector<VcpuId, std::vector<Timetable>> timetables_;
  std::set<Timed> timed_;
};

}  // namespace pvlab
