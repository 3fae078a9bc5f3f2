// From figures to places on a chart.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "locks/types.hpp"

namespace pvlab::html {

enum class Quantity : u8 { number, rate, nanoseconds, share, ratio };

std::string label_of(double value, Quantity quantity);

struct Tick {
  double value = 0;
  std::string label;
  bool is_minor = false;  // its label goes where the chart is narrow
};

struct Axis {
  std::string title;
  double low = 0;
  double high = 1;
  bool is_log = false;
  std::vector<Tick> ticks;

  // From 0 to 100. What lies beyond an end is placed at it.
  [[nodiscard]] double percent(double value) const;
  // Says so if the scale is logarithmic.
  [[nodiscard]] std::string caption() const;
};

// Values further apart than this factor get a logarithmic axis.
inline constexpr double widest_linear_range = 30;

Axis linear_axis(std::string title, Quantity quantity, double low, double high);
// For results: from zero, or over whole decades. It also covers `reach`, the top of an interval.
Axis result_axis(std::string title, Quantity quantity, std::span<const double> values,
                 double reach = 0);
// For a setting that was varied: the ticks are the values tried. A share runs from 0 to 1.
Axis setting_axis(std::string title, Quantity quantity, std::vector<double> values);

}  // namespace pvlab::html
