// The hypervisor's notes on a run, in memory that does not grow with its length: always what is
// needed to explain the longest waits, and on request a trace.
#pragma once

#include "bounded_log.hpp"
#include "lock_logs.hpp"

namespace pvlab {

class Recorder {
 public:
  struct TraceLogs {
    BoundedLog<Spell> spells;
    BoundedLog<LockUse> long_uses;
    BoundedLog<Signal> signals;
  };

  // `experiments` is empty for an image. A `trace_capacity` of 0 keeps no trace.
  Recorder(VmShape shape, TickScale scale, IdVector<VmId, ExperimentMemory> experiments,
           u32 trace_capacity);

  // Before the vCPU runs again. Fills in the spell's activity.
  void add(Spell spell, Interval window);
  void add(const Signal& signal, Interval window);

  // What happened during the longest waits so far, and lately.
  [[nodiscard]] const History& evidence() const { return evidence_; }
  [[nodiscard]] const std::optional<TraceLogs>& trace() const { return trace_; }

 private:
  void note_activity(Spell& spell) const;
  void collect_long_uses(Interval window);
  void prune(Instant now, Interval window);

  LockLogs logs_;
  std::size_t evidence_capacity_;  // of spells, and of uses
  History evidence_;
  Instant next_collection_{};
  std::optional<TraceLogs> trace_;
};

// What is kept on either side of one of the longest waits.
constexpr Interval with_margin(Interval wait) {
  const Nanos margin = wait.length() / 8;
  return {wait.start - margin, wait.end + margin};
}

}  // namespace pvlab
