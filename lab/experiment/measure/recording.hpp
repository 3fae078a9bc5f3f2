// The figures that come from a recording.
#pragma once

#include "lab/experiment/instruments/instruments.hpp"
#include "lab/experiment/result.hpp"

namespace pvlab {

// Fills in the figures, and the status if they show a violation or a hang.
RunResult measure(const Config& config, const Recording& recording);

// The acquisition that a track was in the middle of. Steps not yet reached are at `never`.
std::optional<Acquisition> unfinished(const Track& track);

// In lock_time.cpp. Nothing if the run was cut short before it had passed enough sampled instants.
std::optional<LockTime> sample_lock_time(const Recording& recording, VmId vm);

}  // namespace pvlab
