// Where each vCPU's time went, and why it exited, within the measured window.
#pragma once

#include <array>
#include <vector>

#include "guest/runtime/experiment_block.hpp"
#include "scheduler.hpp"

namespace pvlab {

struct TimeSplit {
  Nanos run{};
  Nanos steal{};
  Nanos halt{};
  Nanos injected{};  // part of the steal

  void add(VcpuState state, Nanos time) {
    (state == VcpuState::running ? run : is_stolen(state) ? steal : halt) += time;
    injected += state == VcpuState::suspended ? time : 0ns;
  }
};

enum class ExitReason : u8 {
  timer,      // the end of a slice, or a timed preemption
  interrupt,  // another pCPU had an IPI for this vCPU, or something else for this pCPU to run
  probe,      // the guest claimed a preemption
  send_ipi,
  wait,
  kick,
  yield,
  spin,
  other_call,
  ipi_send,  // the emulated device's three
  ipi_status,
  ipi_clear,
  console,
  other,
};

inline constexpr std::array exit_reason_names{"timer",
                                              "interrupt",
                                              "probe",
                                              "send_ipi",
                                              "wait",
                                              "kick",
                                              "yield",
                                              "spin",
                                              "other_call",
                                              "ipi_device_send",
                                              "ipi_device_status",
                                              "ipi_device_clear",
                                              "console",
                                              "other"};
static_assert(exit_reason_names.size() == static_cast<std::size_t>(ExitReason::other) + 1);

using ExitCounts = std::array<u64, exit_reason_names.size()>;

struct TickInterval {
  Ticks start;
  Ticks end;
};

struct PreemptedHold {
  TickInterval spell;
  u32 lock;  // the guest's word
};

struct VcpuAccount {
  TimeSplit times;
  ExitCounts exits{};
  // When it was runnable but not running; only spells that cover a sampled instant, in order.
  std::vector<TickInterval> preempted;
  // Those in which it held a lock. The guest's log misses one that began as it read its clock.
  std::vector<PreemptedHold> preempted_holds;
};

// The window that the guest sees for `measured`.
inline Window guest_window(Interval measured, const TickScale& scale, u64 sample_count) {
  const Ticks start = scale.reading_at(measured.start);
  const Ticks end = scale.reading_at(measured.end);
  const u64 count = std::min(sample_count, (end - start).count);
  return {start,
          end,
          {start, count == 0 ? 1 : (end - start).count / count, count},
          scale.reading_at(Instant{Nanos{long_acquisition_ns}}) - scale.origin};
}

}  // namespace pvlab
