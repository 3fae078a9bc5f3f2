// Times how long kicked vCPUs take to run again. The host does this because a guest could only do
// it by passing the kick's time through shared memory, which slows the lock.
#pragma once

#include <algorithm>
#include <optional>

#include "vmm/hypervisor/scheduler.hpp"

namespace pvlab {

// Of one vCPU: the waits that a kick ended, and the time from each kick until the vCPU ran.
class KickWakes {
 public:
  // For a kick in the measured time. `state` is the vCPU's before it.
  void kicked(VcpuState state, Instant now) {
    if (state == VcpuState::halted) {
      kicked_at_ = now;
    }
  }

  void spell_ended(VcpuState state, Interval time) {
    // An empty spell is that of a vCPU which was chosen, but then kept off its pCPU.
    if (kicked_at_ && state == VcpuState::running && time.end > time.start) {
      ++count_;
      // Two host CPUs may read the clock in one order and reach the hypervisor in the other.
      latency_ += std::max(time.start - *kicked_at_, Nanos{0});
      kicked_at_.reset();
    }
  }

  [[nodiscard]] u64 count() const { return count_; }
  [[nodiscard]] Nanos latency() const { return latency_; }

 private:
  std::optional<Instant> kicked_at_;
  u64 count_ = 0;
  Nanos latency_{};
};

}  // namespace pvlab
