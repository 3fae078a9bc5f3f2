#pragma once

#include <span>
#include <string>

#include "lab/runs/batch.hpp"

namespace pvlab {

// Those of the runs that have a trace, in Chrome's JSON trace format. docs/tracing.md describes it.
std::string render_chrome_trace(std::span<const Measurement> runs);

}  // namespace pvlab
