// Drives a Scheduler or a Hypervisor as an engine would, on a clock that only the test moves.
#pragma once

#include <algorithm>

#include "vmm/hypervisor/scheduler.hpp"

namespace pvlab::test {

inline constexpr VcpuId v0{0};
inline constexpr VcpuId v1{1};
inline constexpr VcpuId v2{2};

// vCPUs dealt out over the pCPUs of one node.
inline SchedulerSettings spread(u32 vcpus, u32 pcpus, u64 seed = 1) {
  SchedulerSettings settings{.seed = seed};
  settings.pcpu_nodes.resize(pcpus);
  for (u32 vcpu = 0; vcpu < vcpus; ++vcpu) {
    settings.homes.push_back(PcpuId{vcpu % pcpus});
  }
  return settings;
}

template <class Policy>
class FakeEngine {
 public:
  FakeEngine(Policy& policy, std::size_t pcpus) : policy_(policy), decisions_(pcpus) {
    for (const PcpuId pcpu : decisions_.ids()) {
      dispatch(pcpu);
    }
  }

  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] const IdVector<PcpuId, Dispatch>& decisions() const { return decisions_; }
  [[nodiscard]] const Dispatch& on(u32 pcpu) const { return decisions_[PcpuId{pcpu}]; }

  [[nodiscard]] std::optional<PcpuId> place_of(VcpuId vcpu) const {
    for (const PcpuId pcpu : decisions_.ids()) {
      if (decisions_[pcpu].vcpu == vcpu) {
        return pcpu;
      }
    }
    return std::nullopt;
  }

  // Makes every timer fire this long after it is due.
  void set_lateness(Nanos lateness) { lateness_ = lateness; }

  // A running vCPU exits, `handle` reports that, and its pCPU dispatches again.
  template <class Handler>
  void exit(VcpuId vcpu, Handler handle) {
    const PcpuId pcpu = place_of(vcpu).value();
    handle();
    dispatch(pcpu);
  }

  // Only pCPUs that were poked or whose timer is due ever dispatch, so a lost poke shows.
  void deliver_pokes() {
    while (!policy_.pokes().empty()) {
      for (const PcpuId pcpu : std::exchange(policy_.pokes(), {})) {
        decisions_[pcpu] = policy_.dispatch(pcpu, now_);
      }
    }
  }

  // Timers due at the very end fire too, once.
  void run_for(Nanos time) {
    const Instant end = now_ + time;
    do {
      Instant next = end;
      for (const Dispatch& decision : decisions_) {
        next = std::min(next, fires_at(decision));
      }
      now_ = std::max(now_, next);
      for (const PcpuId pcpu : decisions_.ids()) {
        if (fires_at(decisions_[pcpu]) <= now_) {
          dispatch(pcpu);
        }
      }
    } while (now_ < end);
  }

  void run_until_running(VcpuId vcpu) {
    while (!place_of(vcpu)) {
      run_for(100us);
    }
  }

 private:
  void dispatch(PcpuId pcpu) {
    decisions_[pcpu] = policy_.dispatch(pcpu, now_);
    deliver_pokes();
  }

  [[nodiscard]] Instant fires_at(const Dispatch& decision) const {
    return decision.until == never ? never : decision.until + lateness_;
  }

  Policy& policy_;
  IdVector<PcpuId, Dispatch> decisions_;
  Instant now_{};
  Nanos lateness_{};
};

}  // namespace pvlab::test
