#pragma once

#include "host_abi.hpp"

namespace pvlab::host_abi {

// CPUID offers the feature, and it was seen not to work.
bool is_failure(const Finding& finding);

// Without a newline.
std::string tap_line(std::size_t position, const Finding& finding);

}  // namespace pvlab::host_abi
