// Watches a VM after the measured window, when its vCPUs stop asking for the lock. A collapse or a
// starvation ends there, so a vCPU that still cannot finish hangs.
#pragma once

#include <optional>

#include "experiment_memory.hpp"
#include "vmm/support/id_vector.hpp"
#include "vmm/support/time.hpp"

namespace pvlab {

enum class Ending : u8 {
  not_watched,  // it has no lock, or the run was cut short
  finished,
  stuck,
  long_hold,  // waiters were left behind a holder that was still at work
  timed_out,
};

class WindDown {
 public:
  // A vCPU is stuck once it has had this much time of its own, in which nobody got any further.
  static constexpr Nanos patience = 100ms;
  // The vCPUs take turns of this length at first, so that a collapsed queue drains quickly.
  static constexpr Nanos first_turn = 500us;
  static constexpr Nanos longest_turn = 8ms;

  WindDown(ExperimentMemory memory, u32 vcpu_count) : memory_(memory), own_times_(vcpu_count) {}

  // One turn on a CPU, or one sleep. A long one counts in part, as the host may have stood still.
  void credit(CpuId cpu, Nanos time) { own_times_[cpu] += std::min(time, 2 * longest_turn); }
  // For a vCPU that only another can wake.
  void credit_in_full(CpuId cpu) { own_times_[cpu] = patience; }

  // Whether any vCPU has taken a step since the last call. If so, all credit is forgotten.
  bool notice_progress();
  // Forgets the credit of those in a back-off or a timed wait that is far from over.
  void notice_pauses(const TickScale& scale, Instant now);
  // Nothing while some vCPU deserves more time.
  [[nodiscard]] std::optional<Ending> ending() const;

 private:
  ExperimentMemory memory_;
  IdVector<CpuId, Nanos> own_times_;
  u64 fingerprint_ = 0;
};

// Where a vCPU depends on the others, such as "in lock()". Null if it does not.
const char* place_of_wait(const ExperimentMemory& memory, CpuId cpu);

}  // namespace pvlab
