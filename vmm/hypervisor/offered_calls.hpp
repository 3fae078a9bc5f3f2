#pragma once

#include "host_options.hpp"

namespace pvlab {

// Bit N is set if hypercall N is offered.
u64 offered_calls(FeatureSet hidden);

}  // namespace pvlab
