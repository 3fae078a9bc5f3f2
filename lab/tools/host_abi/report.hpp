#pragma once

#include "host_abi.hpp"
#include "lab/text/tap.hpp"

namespace pvlab::host_abi {

// It fails if CPUID offers the feature and it was seen not to work, and passes only if it was
// seen to work.
TestPoint test_point(const Finding& finding);

}  // namespace pvlab::host_abi
