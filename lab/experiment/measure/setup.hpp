// From a Config to what the instruments and the built-in guest are told. Every engine uses these.
#pragma once

#include "lab/experiment/config.hpp"
#include "lab/experiment/instruments/instruments.hpp"

namespace pvlab {

// How many instants of a run have the lock's state sampled.
u64 sample_count(const Config& config);
ExperimentLayout experiment_layout(const Config& config);

// Sets up the block at the start of `zeroed`, which has experiment_layout().bytes().
ExperimentMemory place_experiment(std::span<std::byte> zeroed, const Config& config, VmId vm,
                                  u64 work_per_ms);

InstrumentSettings instrument_settings(const Config& config);

}  // namespace pvlab
