#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "lab/experiment/machine_profile.hpp"
#include "vmm/support/ids.hpp"

namespace pvlab::sim {

// Later than any run's end.
inline constexpr SimTime far_future{i64{1} << 52U};

// Each pCPU's one next event, in a tournament tree: moving an event takes no branch that can be
// mispredicted. Ties go to the lower id.
class EventQueue {
 public:
  explicit EventQueue(std::size_t pcpus)
      : leaves_(std::bit_ceil(pcpus)), keys_(2 * leaves_, ~u64{0}) {}

  void set(PcpuId pcpu, SimTime time) {
    u64 key = key_of(pcpu, time);
    std::size_t node = leaves_ + number(pcpu);
    for (keys_[node] = key; node > 1; keys_[node /= 2] = key) {
      key = std::min(key, keys_[node ^ 1U]);
    }
  }

  // As set(), but only if that makes the event earlier.
  void bring_forward(PcpuId pcpu, SimTime time) {
    const u64 key = key_of(pcpu, time);
    for (std::size_t node = leaves_ + number(pcpu); node > 0; node /= 2) {
      keys_[node] = std::min(keys_[node], key);
    }
  }

  [[nodiscard]] PcpuId first() const {
    return PcpuId{static_cast<u32>(keys_[1] % (1U << id_bits))};
  }
  [[nodiscard]] SimTime first_time() const { return SimTime{keys_[1] >> id_bits}; }
  [[nodiscard]] SimTime first_time_without(PcpuId pcpu) const {
    u64 key = ~u64{0};
    for (std::size_t node = leaves_ + number(pcpu); node > 1; node /= 2) {
      key = std::min(key, keys_[node ^ 1U]);
    }
    return SimTime{key >> id_bits};
  }

 private:
  static constexpr u32 id_bits = 10;
  static_assert(most_simulated_cpus <= 1U << id_bits);

  static u64 key_of(PcpuId pcpu, SimTime time) {
    return static_cast<u64>(std::min(time, far_future).count()) << id_bits | number(pcpu);
  }

  std::size_t leaves_;
  std::vector<u64> keys_;
};

}  // namespace pvlab::sim
