#include "caches.hpp"

#include <stdexcept>

namespace pvlab::sim {
namespace {

// For a lock that keeps words in static storage.
constexpr std::size_t most_outside_lines = 1U << 16U;

// Within an eighth either way, as distances on a chip differ. Without it CPUs fall into lockstep.
CostRange jittered(SimTime cost) {
  const SimTime reach = cost / 8;
  return {cost - reach, 2 * static_cast<u64>(reach.count()) + 1};
}

}  // namespace

Caches::Caches(const MachineProfile& profile, std::span<const std::byte> memory, u64 seed)
    : costs_(profile.cache),
      transfer_{jittered(costs_.transfer_within), jittered(costs_.transfer_across)},
      invalidation_{jittered(costs_.invalidate_within), jittered(costs_.invalidate_across)},
      notice_{costs_.invalidate_within / 2, costs_.invalidate_across / 2},
      base_(reinterpret_cast<std::uintptr_t>(memory.data())),
      size_(memory.size()),
      sharer_words_(
          std::max<std::size_t>((profile.topology.cores() + 63) / 64, fewest_sharer_words)),
      stride_(sizeof(Line) + sharer_words_ * sizeof(u64)),
      lines_(Mapping::anonymous((size_ / cache_line_bytes + most_outside_lines) * stride_)),
      arrivals_(profile.topology.cores()),
      random_(seed, /*stream=*/~u64{1}) {}

std::size_t Caches::index_outside(const void* address) {
  const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(address) / cache_line_bytes;
  const std::size_t index = outside_.try_emplace(line, outside_.size()).first->second;
  if (index >= most_outside_lines) {
    throw std::length_error("more than 4 MiB of shared data outside per_vm() and per_cpu()");
  }
  return size_ / cache_line_bytes + index;
}

}  // namespace pvlab::sim
