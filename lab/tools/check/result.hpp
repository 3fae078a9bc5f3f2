// What a check covered, and what it found.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace.hpp"

namespace pvlab::check {

// Totals over all schedules.
struct Reached {
  std::array<u64, event_count> events{};
  u64 steps = 0;
  u64 preemptions = 0;
  u64 delayed_stores = 0;
  u64 interrupts = 0;
  u64 time_outs = 0;
  u64 halts = 0;
  u64 spurious_wakeups = 0;
  u64 stale_hints = 0;
  u64 long_runs = 0;  // finished with CPUs taking turns, and so explored only in their first part
  u32 dependencies = 0;
};

struct Finding {
  Fault fault;
  std::string message;
  std::string schedule;  // what --replay takes; empty if none is known
  u32 disturbances = 0;
  std::vector<TraceLine> trace;
};

struct Coverage {
  std::string scenario;
  std::string summary;
  u32 cpus = 0;
  std::optional<u32> bound;    // every schedule with at most so many disturbances was tried
  bool is_exhaustive = false;  // and none has more
  u64 systematic = 0;
  u64 random = 0;
};

struct Verdict {
  std::string subject;
  bool is_lock = true;
  std::span<const EventGroup> counters;  // those that the lock declares
  bool was_interrupted = false;
  std::vector<Coverage> coverage;
  Reached reached;
  std::optional<Finding> finding;
  std::optional<std::string> sha256;  // of a user's lock
};

}  // namespace pvlab::check
