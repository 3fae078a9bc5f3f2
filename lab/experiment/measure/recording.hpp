// What a finished run left behind, and the figures that come from it.
#pragma once

#include "lab/experiment/result.hpp"
#include "vmm/hypervisor/hypervisor.hpp"

namespace pvlab {

struct Recording {
  VmShape shape;
  Interval window;
  TickScale scale;
  SampleGrid grid;
  // False where Linux schedules the vCPUs: `preempted` then lacks most of what happened.
  bool sees_preemption = true;
  IdVector<VmId, ExperimentMemory> experiments;  // empty for an image
  IdVector<VmId, InjectionCounts> injections;
  IdVector<VcpuId, VcpuAccount> accounts;

  [[nodiscard]] Ticks end() const { return scale.reading_at(window.end); }
};

// After Hypervisor::finish().
Recording recording_of(const Hypervisor& hypervisor, IdVector<VmId, ExperimentMemory> experiments);

// Fills in the figures, and the status if they show a violation or a hang.
RunResult measure(const Config& config, const Recording& recording);

// The acquisition that a track was in the middle of. Steps not yet reached are at `never`.
std::optional<Acquisition> unfinished(const Track& track);

// In lock_time.cpp. Nothing if the run was cut short before it had passed enough sampled instants.
std::optional<LockTime> sample_lock_time(const Recording& recording, VmId vm);
// True if every vCPU has had ample time of its own inside the lock's code, or waiting for answers
// to an IPI, and none got through.
bool is_hung(const Recording& recording, VmId vm);

}  // namespace pvlab
