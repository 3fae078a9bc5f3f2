// What a run shows of its locks: whether they exclude, and whether every vCPU gets through.
#pragma once

#include "recording.hpp"

namespace pvlab {

// Sets the liveness, and the status if there was a violation or a hang.
void judge(RunResult& result, const Recording& recording);

}  // namespace pvlab
