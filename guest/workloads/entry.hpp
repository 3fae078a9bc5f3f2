#pragma once

#include "hypercalls/abi.h"

namespace pvlab::guest {

// A vCPU's whole life. Only this call is indirect; the loop inside is compiled for its lock.
using Entry = void (*)(const pvlab_boot_info&);

}  // namespace pvlab::guest
