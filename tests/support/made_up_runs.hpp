// Results with known figures, for testing what is made of them.
#pragma once

#include <string>

#include "lab/runs/batch.hpp"

namespace pvlab {

// One second on two vCPUs, each of which is stolen from for a quarter of it.
inline Measurement made_up_run(const std::string& lock, u64 acquisitions,
                               LockTime lock_time = {200ms, 0ms, 100ms, 700ms}) {
  RunResult result;
  result.config = resolve({{{"lock", lock}}}, std::vector{HostCpu{0}, HostCpu{1}}).config;
  result.elapsed = 1s;
  result.total = {.acquisitions = acquisitions,
                  .fairness = 0.5,
                  .wait = WaitTimes{40ns, 900ns, 5us, 3ms},
                  .lock_time = lock_time};
  result.vms.push_back(result.total);
  result.vcpus = {{VmId{0}, CpuId{0}, NodeId{0}, acquisitions, 3ms, {750ms, 250ms}},
                  {VmId{0}, CpuId{1}, NodeId{0}, 0, 1ms, {500ms, 250ms, 250ms}}};
  return {"dedicated", 0, result};
}

// Three repetitions, a hundredth apart.
inline void add_repetitions(Batch& batch, const std::string& lock, u64 acquisitions,
                            LockTime lock_time = {200ms, 0ms, 100ms, 700ms}) {
  for (u32 i = 0; i < 3; ++i) {
    batch.runs.emplace_back(made_up_run(lock, acquisitions / 100 * (99 + i), lock_time))
        .repetition = i;
  }
}

}  // namespace pvlab
