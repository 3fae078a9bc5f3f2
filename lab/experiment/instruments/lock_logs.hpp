// Reads the guests' logs of acquisitions. Nothing in them is trusted, and they may be changing.
#pragma once

#include <vector>

#include "experiment_memory.hpp"
#include "history.hpp"

namespace pvlab {

class LockLogs {
 public:
  struct Source {
    VcpuId vcpu;
    Context context;
    const ExperimentMemory* memory;
    const Track* track;
  };

  // `experiments` is empty for an image.
  LockLogs(VmShape shape, TickScale scale, IdVector<VmId, ExperimentMemory> experiments);
  LockLogs(const LockLogs&) = delete;
  LockLogs& operator=(const LockLogs&) = delete;

  // Every track of every vCPU.
  [[nodiscard]] const std::vector<Source>& sources() const { return sources_; }
  [[nodiscard]] const Track* track(VcpuId vcpu, Context context) const;

  [[nodiscard]] LockUse read(const Source& source, const Acquisition& logged) const;
  // The long acquisitions since the last call, as far as the guests still have them.
  void take_long(std::vector<LockUse>& into);
  // Of those that have ended in an unlock; see keep_longest_waits().
  [[nodiscard]] std::vector<LockUse> longest_waits(Interval window) const;
  // When the oldest acquisition that is still going on was requested.
  [[nodiscard]] Instant oldest_request() const;

 private:
  TickScale scale_;
  IdVector<VmId, ExperimentMemory> experiments_;
  std::vector<Source> sources_;
  std::vector<u64> taken_;  // for each source
};

// Leaves the few longest waits that count for `window`, longest first. Its end cuts a wait off.
void keep_longest_waits(std::vector<LockUse>& uses, Interval window);

}  // namespace pvlab
