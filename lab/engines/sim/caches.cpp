#include "caches.hpp"

#include <stdexcept>

namespace pvlab::sim {
namespace {

// For a lock that keeps words in static storage.
constexpr std::size_t most_outside_lines = 1U << 16U;

constexpr u64 socket_bit(Seat seat) { return u64{1} << seat.socket; }

}  // namespace

Caches::Caches(const MachineProfile& profile, std::span<const std::byte> memory, u64 seed)
    : costs_(profile.cache),
      base_(reinterpret_cast<std::uintptr_t>(memory.data())),
      size_(memory.size()),
      sharer_words_((profile.topology.cores() + 63) / 64),
      stride_(sizeof(Line) + sharer_words_ * sizeof(u64)),
      lines_(Mapping::anonymous((size_ / cache_line_bytes + most_outside_lines) * stride_)),
      arrivals_(profile.topology.cores()),
      random_(seed, /*stream=*/~u64{1}) {}

SimTime Caches::fetch_shared(Line& line, Seat seat, SimTime now) {
  if (migrates_on_load(line)) {
    line.written = false;
    arrivals_[seat.core] = {&line, fetch_exclusive(line, seat, now).done};
    return line.ready_at;
  }
  const bool is_near = line.sockets == 0 || (line.sockets & socket_bit(seat)) != 0;
  ++(is_near ? counts_.within : counts_.across);
  const SimTime start = std::max(now, line.free_at);
  const SimTime done = start + jittered(is_near ? costs_.transfer_within : costs_.transfer_across);
  // A socket that has a clean copy serves its own readers in quick succession.
  line.free_at = line.exclusive || !is_near ? done : start + costs_.shared_read;
  if (std::exchange(line.exclusive, false)) {
    // In one pass: clearing them first becomes a memset, which is slow to start.
    for (std::size_t word = 0; word < sharer_words_; ++word) {
      sharers(line)[word] = u64{word == line.owner.core / 64U} << line.owner.core % 64;
    }
  }
  sharers(line)[seat.core / 64] |= u64{1} << seat.core % 64;
  line.sockets |= socket_bit(seat);
  arrivals_[seat.core] = {&line, done};
  return done;
}

Transfer Caches::fetch_exclusive(Line& line, Seat seat, SimTime now) {
  const bool is_near = (line.sockets & ~socket_bit(seat)) == 0;
  ++(is_near ? counts_.within : counts_.across);
  const SimTime cost = can_read(line, seat)
                           ? (is_near ? costs_.invalidate_within : costs_.invalidate_across)
                           : (is_near ? costs_.transfer_within : costs_.transfer_across);
  const SimTime start = std::max(now, line.free_at);
  line.free_at = line.ready_at = start + jittered(cost);
  line.sockets = socket_bit(seat);
  line.owner = seat;
  line.exclusive = true;
  return {start, line.ready_at};
}

std::size_t Caches::index_outside(const void* address) {
  const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(address) / cache_line_bytes;
  const std::size_t index = outside_.try_emplace(line, outside_.size()).first->second;
  if (index >= most_outside_lines) {
    throw std::length_error("more than 4 MiB of shared data outside per_vm() and per_cpu()");
  }
  return size_ / cache_line_bytes + index;
}

// Within an eighth either way, as distances on a chip differ. Without it CPUs fall into lockstep.
SimTime Caches::jittered(SimTime cost) {
  const i64 reach = cost.count() / 8;
  return cost + SimTime{static_cast<i64>(random_.below(2 * static_cast<u64>(reach) + 1)) - reach};
}

}  // namespace pvlab::sim
