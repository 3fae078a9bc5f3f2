#pragma once

#include <string>

#include "lab/runs/summary.hpp"
#include "lab/text/layout.hpp"

namespace pvlab {

// What the table adds when it shows one experiment: VMs, vCPUs, injections, events and exits, each
// over all repetitions.
std::string render_details(const Contender& experiment, Colour colour);

}  // namespace pvlab
