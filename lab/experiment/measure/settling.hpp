// Whether a run has settled. docs/method.md gives the reasons for these rules.
#pragma once

#include "recording.hpp"

namespace pvlab {

// On overcommitted CPUs every vCPU must have had this many slices.
inline constexpr i64 slices_to_warm_up = 4;
inline constexpr i64 slices_to_measure = 8;

// The time in which every vCPU gets one slice.
Nanos round_of_slices(const Config& config);

// Nothing for a run that failed, was cut short, or has no rate.
std::optional<Settling> settling_of(const RunResult& result, const Recording& recording);

// The verdict on each VM's counts in equal stretches of time, if slices make them vary.
Settling settling_of_sliced(std::span<const std::span<const double>> vms, double tolerable_error);

}  // namespace pvlab
