// The guest's meter on this thread, around an uncontended lock.
#pragma once

#include <benchmark/benchmark.h>

namespace pvlab::bench {

enum class Logs : bool { none, as_usual };

// Inside the window of a run of the default length, so that it samples at the usual rate.
void meter_acquisitions(benchmark::State& state, Logs logs);
void unmeasured_acquisitions(benchmark::State& state);

}  // namespace pvlab::bench
