// The table's lines of counters.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lab/runs/summary.hpp"

namespace pvlab {

// Those that are not zero, as name=count. Empty if all are.
std::string counter_line(std::string_view lead, std::span<const u64> counts,
                         std::span<const char* const> names);

// The lock's events over all repetitions, and the means that follow from them.
std::string event_lines(const Contender& experiment);

}  // namespace pvlab
