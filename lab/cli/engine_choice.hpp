// What `--engine auto` means on this host.
#pragma once

#include <optional>
#include <string>

#include "lab/options/resolve.hpp"

namespace pvlab {

// If the engine is left to pvlab, KVM cannot be opened and the simulator can do what `options` ask,
// changes them to the simulator and returns a warning that says why. Throws InputError.
std::optional<std::string> fall_back_to_simulator(TextOptions& options);

}  // namespace pvlab
