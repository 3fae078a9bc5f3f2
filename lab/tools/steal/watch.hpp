// Takes a snapshot every interval, of a run or of another VMM.
#pragma once

#include "lab/engines/run.hpp"
#include "vmm_process.hpp"

namespace pvlab::steal {

// For a Config's duration or time-out. The TSC can count this far.
inline constexpr Nanos endless = 24h * 365 * 10;

struct Watcher {
  Nanos interval = 1s;
  std::function<void(const Snapshot&)> take;
  std::function<bool()> should_stop;
};

// Throws as run_experiment() does. `hooks` may bring a console.
RunResult watch_run(const Config& config, const Watcher& watcher, RunHooks hooks = {});

enum class WatchEnd : bool { stopped, process_ended };
WatchEnd watch_process(VmmProcess& process, const Watcher& watcher);

}  // namespace pvlab::steal
