#include "numbers.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <span>

namespace pvlab {
namespace {

// Moves up a unit as soon as rounding would give 1000.
std::string_view scale_down(double& value, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) {
    value /= 1000;
  }
  return units[unit];
}

}  // namespace

std::string show_rate(double per_second) {
  if (per_second < 1) {
    return fmt::format("{:.2g}", per_second);
  }
  constexpr std::array<std::string_view, 4> units{"", "k", "M", "G"};
  const std::string_view unit = scale_down(per_second, units);
  const int decimals = per_second < 9.995 ? 2 : per_second < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f}{}", per_second, decimals, unit);
}

std::string show_time(Nanos time) {
  if (time == 0ns) {
    return "0";
  }
  constexpr std::array<std::string_view, 4> units{"ns", "us", "ms", "s"};
  auto value = static_cast<double>(time.count());
  const std::string_view unit = scale_down(value, units);
  return fmt::format("{:.{}f}{}", value, value < 9.95 && unit != "ns" ? 1 : 0, unit);
}

std::string show_share(double share) {
  if (share > 0 && share < 0.01) {
    return "<1%";
  }
  if (share > 0.99 && share < 1) {
    return ">99%";
  }
  return fmt::format("{:.0f}%", 100 * share);
}

std::string show_percentage(double share) {
  const double percent = 100 * share;
  if (percent <= 0) {
    return "0";
  }
  const int decimals = 1 - static_cast<int>(std::floor(std::log10(percent / 0.995)));
  return fmt::format("{:.{}f}", percent, std::max(decimals, 0));
}

std::string show_ratio(double ratio) {
  return ratio < 0.1 ? fmt::format("{:.2g}", ratio)
                     : fmt::format("{:.{}f}", ratio, ratio < 99.995 ? 2 : 0);
}

std::string counted(u64 count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace pvlab
