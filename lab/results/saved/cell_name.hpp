#pragma once

#include <string>

namespace pvlab {

// The first release wrote "switch=none" for the default switches, although halt polling is among
// them. A sweep's ID and its saved runs still have that name; this gives the one to show.
std::string current_cell_name(std::string name);

}  // namespace pvlab
