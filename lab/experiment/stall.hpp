// The longest waits of a run, and why they were long. Times count from the start of the measured
// window, so a wait that began in the warm-up starts before 0.
#pragma once

#include <optional>
#include <vector>

#include "vmm/support/time.hpp"

namespace pvlab {

// docs/tracing.md defines them.
enum class CauseKind : u8 {
  holder_preempted,
  next_preempted,
  next_halted,
  self_preempted,
  long_hold,
  lock_idle,
  passed_over,
  queue,
  unknown,
};

struct StallCause {
  CauseKind kind = CauseKind::unknown;
  Nanos time{};
  // Where other vCPUs are to blame: the one with the greatest part, and how many had one.
  std::optional<CpuId> vcpu;
  u32 vcpu_count = 0;
};

struct Stall {
  u32 vm = 0;
  CpuId vcpu{};
  u32 lock = 0;
  bool in_interrupt = false;
  bool finished = true;  // otherwise the end of the run cut it off
  Nanos start{};
  Nanos wait{};
  u64 passed_over = 0;             // at least this often, by acquisitions that were requested later
  std::vector<StallCause> causes;  // the greatest first; they add up to `wait`
};

// What some vCPUs of its VM did around a stall.
struct StallTimeline {
  enum class State : u8 { running, preempted, injected, halted, waiting, holding };

  struct Stretch {
    State state;
    Nanos start;
    Nanos end;
  };

  struct Row {
    CpuId vcpu{};
    std::vector<Stretch> scheduling;
    std::vector<Stretch> lock;  // the stalled one's only
  };

  Nanos start{};
  Nanos end{};
  std::vector<Row> rows;
  u32 omitted_vcpus = 0;
  u64 omitted_stretches = 0;  // the shortest of these rows
};

struct StallReport {
  std::vector<Stall> stalls;  // the longest first
  std::optional<StallTimeline> around_worst;
};

}  // namespace pvlab
