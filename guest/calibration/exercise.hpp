// What the calibration guest and its host agree on.
#pragma once

namespace pvlab::guest {

// The guest's one argument begins with this letter. It answers with two numbers on the console:
// the median ticks that vCPU 0 took for a step, and those until its target first ran, or 0.
enum class Exercise : char {
  call = 'c',       // a hypercall that does nothing
  self_ipi = 'i',   // an IPI to itself
  hand_over = 'h',  // it kicks vCPU 1 and waits, and vCPU 1 does the same
  ipi = 'r',        // an IPI to vCPU 1, which is running
  wake = 'w',       // a kick for vCPU 1, which has halted
};

}  // namespace pvlab::guest
