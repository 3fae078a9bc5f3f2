#pragma once

#include <string>

#include "report.hpp"

namespace pvlab {

// What closes the report of a sweep over locks. Empty for any other report.
std::string render_standings(const Report& report, Colour colour, std::size_t width);

}  // namespace pvlab
