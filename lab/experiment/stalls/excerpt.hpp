#pragma once

#include "causes.hpp"

namespace pvlab {

// A picture's worth of the history around a stall: its own vCPU, those it blames, and others as far
// as there is room.
StallTimeline excerpt(const Scene& scene, const History& history, const Stall& stall);

}  // namespace pvlab
