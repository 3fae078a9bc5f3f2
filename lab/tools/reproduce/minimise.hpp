#pragma once

#include <functional>
#include <vector>

namespace pvlab::reproduce {

using Position = std::vector<double>;  // each coordinate from 0 to 1

struct Minimum {
  Position position;
  double cost = 0;
};

// Samples the whole cube evenly, and then descends from the best sample by Nelder and Mead's
// method, which needs no gradient and bears a rough cost. It makes at most about 30 calls a
// dimension.
Minimum minimise(const std::function<double(const Position&)>& cost, std::size_t dimensions);

}  // namespace pvlab::reproduce
