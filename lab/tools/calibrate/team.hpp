// Threads that take the steps of a microbenchmark together, each on a CPU of its own.
#pragma once

#include <atomic>
#include <functional>

#include "host_layout.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::calibration {

using Duration = std::chrono::duration<double, std::nano>;
using Timings = std::vector<Duration>;

Duration length_of(Ticks span);
// A preemption spoils only the timing that it hits.
Duration median(Timings timings);

template <class Body>
Duration time_taken(Body body) {
  const Ticks start = host_ticks();
  body();
  return length_of(host_ticks() - start);
}

class Team {
 public:
  // Calls `body` with each member's index. Throws HostError if a CPU cannot be had.
  static void run(const CpuGroup& cpus, const std::function<void(Team&, std::size_t)>& body);

  // Returns once every member has come.
  void meet();
  // As meet(), and gives all members the same answer: false once there have been enough rounds or,
  // on a busy host, once they have taken too long.
  bool another_round();

 private:
  explicit Team(std::size_t size);
  template <class LastToCome>
  void meet_then(LastToCome act);

  alignas(isolation_bytes) std::atomic<std::size_t> arrived_ = 0;
  std::atomic<u64> meetings_ = 0;
  std::size_t size_;
  Nanos started_;
  u32 rounds_ = 0;
  bool goes_on_ = true;
};

}  // namespace pvlab::calibration
