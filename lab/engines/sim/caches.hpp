// Who owns and who shares each cache line, and what moving one costs.
//
// A line serves one request at a time, in the order of their arrival. Since that order is known
// as a request arrives, it takes effect at once, and only its completion time lies in the future.
// Caches have no capacity limit, and values are not kept here.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "lab/experiment/machine_profile.hpp"
#include "locks/random.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::sim {

// Threads of one core share its cache.
struct alignas(u64) Seat {
  u16 cpu = 0;  // its PcpuId
  u16 core = 0;
  u16 socket = 0;
};

struct Watcher;

// All zeros is a line that nobody has touched.
struct Line {
  SimTime free_at;   // when it can serve another request
  SimTime ready_at;  // when its last write is complete
  u64 sockets;       // those with a copy
  Watcher* watchers;
  Seat owner;      // its last writer, or the reader that it migrated to
  u32 version;     // changes whenever a core writes it
  bool exclusive;  // `owner` has the only copy
  bool written;    // by `owner`, since it got the line
};

struct Transfer {
  SimTime start;
  SimTime done;
};

struct TransferCounts {
  u64 within = 0;
  u64 across = 0;
};

class Caches {
 public:
  Caches(const MachineProfile& profile, std::span<const std::byte> memory, u64 seed);

  Line& line_of(const void* address) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - base_;
    return line_at(offset < size_ ? offset / cache_line_bytes : index_outside(address));
  }

  [[nodiscard]] static bool can_write(const Line& line, Seat seat) {
    return line.exclusive && line.owner.core == seat.core;
  }
  [[nodiscard]] static bool can_read(const Line& line, Seat seat) {
    return line.exclusive ? line.owner.core == seat.core
                          : (sharers(line)[seat.core / 64] >> seat.core % 64 & 1U) != 0;
  }

  [[nodiscard]] bool migrates_on_load(const Line& line) const {
    return costs_.migratory && line.exclusive && line.written;
  }

  // A copy counts as the core's from the moment it is asked for. Its other threads must wait for it
  // all the same, and only a writer sees its own write before that is complete.
  [[nodiscard]] SimTime readable_at(const Line& line, Seat seat) const {
    const Arrival& arrival = arrivals_[seat.core];
    return std::max(line.owner.cpu == seat.cpu ? SimTime{} : line.ready_at,
                    arrival.line == &line ? arrival.time : SimTime{});
  }

  // For a seat that cannot read, or cannot write, the line as it is.
  SimTime fetch_shared(Line& line, Seat seat, SimTime now);
  Transfer fetch_exclusive(Line& line, Seat seat, SimTime now);

  // How long after a write begins another core notices that its copy is gone.
  [[nodiscard]] SimTime notice_delay(Seat writer, Seat reader) const {
    return writer.core == reader.core       ? costs_.hit
           : writer.socket == reader.socket ? costs_.invalidate_within / 2
                                            : costs_.invalidate_across / 2;
  }

  [[nodiscard]] TransferCounts counts() const { return counts_; }

 private:
  struct Arrival {
    const Line* line = nullptr;
    SimTime time{};
  };

  // One bit a core follows each Line. They mean nothing while it is exclusive.
  static u64* sharers(Line& line) { return reinterpret_cast<u64*>(&line + 1); }
  static const u64* sharers(const Line& line) { return reinterpret_cast<const u64*>(&line + 1); }

  Line& line_at(std::size_t index) {
    return *reinterpret_cast<Line*>(lines_.bytes().data() + index * stride_);
  }
  std::size_t index_outside(const void* address);
  SimTime jittered(SimTime cost);

  CacheCosts costs_;
  std::uintptr_t base_;
  std::size_t size_;
  std::size_t sharer_words_;
  std::size_t stride_;
  Mapping lines_;
  std::vector<Arrival> arrivals_;  // the latest read that each core missed
  std::unordered_map<std::uintptr_t, std::size_t> outside_;
  Random random_;
  TransferCounts counts_;
};

}  // namespace pvlab::sim
