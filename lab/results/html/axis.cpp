#include "axis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "lab/runs/statistics.hpp"

namespace pvlab::html {
namespace {

std::string with_prefix(double value, const std::array<const char*, 4>& units) {
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.999 && unit + 1 < units.size(); ++unit) {
    value /= 1000;
  }
  return value == 0 ? "0" : fmt::format("{:g}{}", value, units.at(unit));
}

// One that cuts the range into at most six.
double round_step(double range) {
  const double decade = std::pow(10, std::floor(std::log10(range / 6)));
  for (const double factor : {1, 2, 5}) {
    if (range <= 6.000001 * factor * decade) {
      return factor * decade;
    }
  }
  return 10 * decade;
}

Axis log_axis(std::string title, Quantity quantity, double least, double greatest) {
  // The margin keeps the least value off the end, where its bar would have no length.
  const int first = static_cast<int>(std::floor(std::log10(least / 1.2)));
  const int last = static_cast<int>(std::floor(std::log10(greatest)));
  Axis axis{std::move(title), std::pow(10, first), greatest * 1.3, true};
  const int stride = 1 + (last - first) / 10;
  for (int power = first; std::pow(10, power) <= axis.high; power += stride) {
    const double value = std::pow(10, power);
    axis.ticks.push_back(
        {value, label_of(value, quantity), last - first > 3 && axis.ticks.size() % 2 == 1});
  }
  return axis;
}

}  // namespace

std::string label_of(double value, Quantity quantity) {
  switch (quantity) {
    case Quantity::rate:
      return with_prefix(value, {"", "k", "M", "G"});
    case Quantity::nanoseconds:
      return with_prefix(value, {"ns", "us", "ms", "s"});
    case Quantity::share:
      return fmt::format("{:g}%", 100 * value);
    case Quantity::ratio:
      return fmt::format("{:g}×", value);
    case Quantity::number:
      break;
  }
  return fmt::format("{:g}", value);
}

double Axis::percent(double value) const {
  value = std::clamp(value, low, high);
  return 100 *
         (is_log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low));
}

std::string Axis::caption() const { return is_log ? title + " (log scale)" : title; }

Axis linear_axis(std::string title, Quantity quantity, double low, double high) {
  Axis axis{std::move(title), low, high > low ? high : low + std::max(1.0, std::abs(low))};
  const bool is_whole = quantity == Quantity::share && high - low == 1;
  const double step = is_whole ? 0.25 : round_step(axis.high - low);
  const auto last = static_cast<i64>(std::floor(axis.high / step + 1e-6));
  const auto first = static_cast<i64>(std::ceil(low / step));
  for (i64 count = first; count <= last; ++count) {
    const double value = static_cast<double>(count) * step;
    axis.ticks.push_back({value, label_of(value, quantity), last - first > 3 && count % 2 != 0});
  }
  return axis;
}

Axis result_axis(std::string title, Quantity quantity, std::span<const double> values,
                 double reach) {
  double least = 0;
  double greatest = 0;
  for (const double value : values) {
    if (value > 0 && std::isfinite(value)) {
      least = least == 0 ? value : std::min(least, value);
      greatest = std::max(greatest, value);
    }
  }
  // One wild interval must not squeeze everything else.
  const double top = std::max(greatest, std::min(reach, 1.4 * greatest));
  if (greatest > least * widest_linear_range) {
    return log_axis(std::move(title), quantity, least, top);
  }
  return linear_axis(std::move(title), quantity, 0, top * 1.05);
}

Axis setting_axis(std::string title, Quantity quantity, std::vector<double> values) {
  if (quantity == Quantity::share) {
    return linear_axis(std::move(title), quantity, 0, 1);
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const double first = values.at(0);
  const double last = values.back();
  // Doubling steps leave the middle value far below the middle of the range.
  const bool is_log =
      values.size() > 2 && first > 0 && median_of(values) < first + 0.35 * (last - first);
  const double margin = is_log         ? std::pow(last / first, 0.03)
                        : last > first ? 0.03 * (last - first)
                                       : 1;
  Axis axis{std::move(title), is_log ? first / margin : first - margin,
            is_log ? last * margin : last + margin, is_log};

  // From the right, so that the greatest value has a label.
  double labelled = 200;
  double labelled_if_narrow = 200;
  for (std::size_t i = values.size(); i-- > 0;) {
    const std::string label = label_of(values[i], quantity);
    const double place = axis.percent(values[i]);
    const double room = 2 + 1.6 * static_cast<double>(label.size());
    if (labelled - place >= room) {
      const bool is_minor = labelled_if_narrow - place < 1.8 * room;
      axis.ticks.push_back({values[i], label, is_minor});
      labelled = place;
      labelled_if_narrow = is_minor ? labelled_if_narrow : place;
    }
  }
  return axis;
}

}  // namespace pvlab::html
