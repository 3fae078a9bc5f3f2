#pragma once

#include <algorithm>
#include <span>

#include "guest/runtime/experiment_block.hpp"

namespace pvlab {

// The host's handle on one VM's experiment block. Whatever it reads there is the guest's word:
// bound it before use.
class ExperimentMemory {
 public:
  ExperimentMemory(ExperimentBlock& block, ExperimentLayout layout)
      : block_(&block), layout_(layout) {}

  [[nodiscard]] ExperimentBlock& block() const { return *block_; }
  [[nodiscard]] const ExperimentLayout& layout() const { return layout_; }
  [[nodiscard]] const Track& track(CpuId cpu, Context context) const {
    return layout_.track(*block_, cpu, context);
  }

  [[nodiscard]] std::span<const Acquisition> samples(CpuId cpu, Context context) const {
    return {layout_.samples(*block_, cpu, context),
            std::min(track(cpu, context).sample_count, layout_.sample_capacity())};
  }
  [[nodiscard]] std::span<const Acquisition> traced(CpuId cpu, Context context) const {
    return {layout_.traced(*block_, cpu, context),
            std::min(track(cpu, context).traced_count, layout_.traced_capacity())};
  }

  [[nodiscard]] u32 lock_count() const { return std::min(block_->lock_count, max_locks); }

  void arm(ProbePoint point, Ticks from) const {
    __atomic_store_n(&block_->armed_from[static_cast<u32>(point)], from.count, __ATOMIC_RELAXED);
  }

  // For a vCPU that has just left its CPU. The sampled meter would miss that part of its wait.
  void time_wait_exactly(CpuId cpu, Ticks now) const {
    layout_.track(*block_, cpu, Context::task).time_exactly_from(now);
  }

  // Of a vCPU that is not running. Holding any lock outranks waiting for another.
  [[nodiscard]] Activity activity(CpuId cpu) const {
    const Activity task = track(cpu, Context::task).activity;
    const Activity interrupt = track(cpu, Context::interrupt).activity;
    for (const Activity activity : {Activity::holding, Activity::waiting}) {
      if (task == activity || interrupt == activity) {
        return activity;
      }
    }
    return Activity::outside;
  }

 private:
  ExperimentBlock* block_;
  ExperimentLayout layout_;
};

}  // namespace pvlab
