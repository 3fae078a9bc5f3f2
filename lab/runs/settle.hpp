// Makes a run again with longer times until its figures have settled.
#pragma once

#include "lab/engines/run.hpp"

namespace pvlab {

// The times that pvlab chooses add up to no more than this, on a real host and simulated.
inline constexpr Nanos longest_chosen_real_time = 10s;
inline constexpr Nanos longest_chosen_simulated_time = 10min;
// Limits on simulated events. An overcommitted run is doubled until its repetitions have the first,
// settled or not; a collapsed one up to the second while its rate moves; none beyond the third.
inline constexpr u64 fewest_simulated_events = 1'000'000;
inline constexpr u64 events_for_a_collapse = 8'000'000;
inline constexpr u64 most_simulated_events = 80'000'000;

// With times that are long enough for every vCPU to have its slices, if they are pvlab's to choose.
Config first_attempt(Config config);
// Nothing if that run stands: it has settled or failed, or no longer one may be made.
std::optional<Config> next_attempt(const RunResult& run, std::optional<double> earlier_rate = {});

// Each attempt starts afresh, so the result is what its own Config gives. One during which this
// process was suspended is made again.
RunResult run_until_settled(const Config& config, const RunHooks& hooks = {});

}  // namespace pvlab
