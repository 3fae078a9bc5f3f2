#pragma once

#include <string>
#include <vector>

#include "report.hpp"

namespace pvlab {

// What every format leads with: who won, who had no rank, and what to beware of. These are
// printable paragraphs without line breaks, and there are none for one experiment that ran its
// course.
std::vector<std::string> conclusion_of(const Report& report);
// The same, in lines of that width.
std::string render_conclusion(const Report& report, std::size_t width);

}  // namespace pvlab
