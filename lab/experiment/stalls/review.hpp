#pragma once

#include "lab/experiment/instruments/recorder.hpp"
#include "lab/experiment/measure/recording.hpp"

namespace pvlab {

// Adds the stall report to a measured run, and the trace if its Config asks for one. `recorder` is
// null where there is no hypervisor.
void review(RunResult& result, const Recording& recording, const Recorder* recorder);

}  // namespace pvlab
