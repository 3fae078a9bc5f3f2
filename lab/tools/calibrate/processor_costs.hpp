// Microbenchmarks of the processor, on host threads. docs/calibration.md describes each.
#pragma once

#include "team.hpp"

namespace pvlab::calibration {

struct InstructionTimes {
  Duration hit{};
  Duration pause{};
  Duration atomic{};
  Duration clock_read{};
};

struct LineTimes {
  Duration transfer{};
  Duration invalidate{};
  Duration read_back{};  // by the writer, after the transfer; next to nothing if it kept a copy
};

InstructionTimes time_instructions(HostCpu cpu);
LineTimes time_lines(const CpuGroup& pair);

// A writer, the reader that takes the line from it, and two readers to tell apart.
inline constexpr std::size_t fewest_for_shared_read = 4;
Duration time_shared_read(const CpuGroup& cores);

// How many times as long work takes on the first CPU while the second works too.
double smt_slowdown(const CpuGroup& siblings);

}  // namespace pvlab::calibration
