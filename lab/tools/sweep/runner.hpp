// Carrying out a sweep: its simulations side by side, and then its real runs one at a time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "lab/engines/run.hpp"
#include "sweep_plan.hpp"

namespace pvlab {

struct SweepProgress {
  std::size_t ended = 0;
  std::optional<Nanos> time_left;    // unknown until a simulation has ended
  std::optional<HostCpu> waits_for;  // that another sweep is using
};

struct SweepHooks {
  std::function<RunResult(const Config&, const RunHooks&)> run;
  std::function<void(std::string_view journal_lines)> save;
  std::function<bool()> should_stop;
  std::function<void(const SweepProgress&)> progress;
};

struct SweepLimits {
  u32 jobs = 1;
  bool leases_cpus = true;
};

// For each reason that kept runs from being made, how many. They are not saved, and so are tried
// again next time. A run that fails is a result like any other.
using Obstacles = std::map<std::string, u64>;

// A run that is cut short is dropped. What `hooks.save` throws ends the sweep.
Obstacles run_sweep(const SweepPlan& plan, std::span<const std::size_t> indices,
                    const SweepHooks& hooks, SweepLimits limits);

}  // namespace pvlab
