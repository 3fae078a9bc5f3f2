#pragma once

#include "locks/types.hpp"

namespace pvlab::guest {

// What a workload measures, which decides how it is reported.
enum class Subject : u8 { lock, ipi, steal };

}  // namespace pvlab::guest
