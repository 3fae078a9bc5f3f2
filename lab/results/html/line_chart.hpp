// Curves over a setting that was varied, each named at its end.
#pragma once

#include <optional>
#include <vector>

#include "axis.hpp"
#include "lab/runs/statistics.hpp"
#include "symbols.hpp"

namespace pvlab::html {

struct Dot {
  double x = 0;
  std::optional<double> y;  // without it, the curve has a gap
  std::optional<Bounds> interval;
  std::string tooltip;
};

struct Curve {
  std::string name;
  Look look;
  std::vector<Dot> dots;  // from left to right
};

struct Measure {
  std::string title;
  Quantity quantity = Quantity::number;
};

// Empty if no dot has a value.
Markup line_chart(const Measure& across, const Measure& up, const std::vector<Curve>& curves);
// The same, with an upright axis that other charts have too.
Markup line_chart(const Measure& across, const Axis& up, const std::vector<Curve>& curves);

}  // namespace pvlab::html
