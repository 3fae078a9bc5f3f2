#pragma once

#include <benchmark/benchmark.h>

#include <functional>

namespace pvlab::bench {

// One short Google Benchmark run, as a contender for interleave(): CPU nanoseconds an iteration.
std::function<double()> microbenchmark(void (*body)(benchmark::State&));

}  // namespace pvlab::bench
