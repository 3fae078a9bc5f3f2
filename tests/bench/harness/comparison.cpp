#include "comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace pvlab::bench {
namespace {

constexpr const char* target_met = "met";
constexpr std::size_t column_count = 9;
using Cells = std::array<std::string, column_count>;
constexpr std::array<bool, column_count> right_aligned{false, true, true, false, false,
                                                       true,  true, true, false};

std::string format_amount(double value) { return fmt::format("{:.2f}", value); }

Cells cells_of(const Comparison& row) {
  if (row.measured.empty()) {
    return {row.figure, "-", "-", row.unit, row.peer_name, "-", "-", "", "skipped"};
  }
  const double measured = median(row.measured);
  const double peer = median(row.peer);
  // A difference of two figures can drown in their noise, and then has no ratio.
  const bool has_ratio = measured > 0 && peer > 0;
  std::string ratio = "-";
  std::string spread = "-";
  if (has_ratio) {
    const Samples ratios = combine(row.measured, row.peer, std::divides<>());
    ratio = fmt::format("{:.3f}", measured / peer);
    spread = fmt::format("{:.2f} to {:.2f}", quantile(ratios, 0.25), quantile(ratios, 0.75));
  }
  std::string target;
  std::string verdict;
  if (row.target) {
    const bool is_floor = row.target->side == Target::Side::at_least;
    const double bound = row.target->ratio * peer;
    const bool met = is_floor ? measured >= bound : measured <= bound;
    target = fmt::format("{} {:.2f}", is_floor ? ">=" : "<=", row.target->ratio);
    verdict = !has_ratio ? "lost in noise" : met ? target_met : "MISSED";
  }
  return {row.figure,
          format_amount(measured),
          format_amount(peer),
          row.unit,
          row.peer_name,
          ratio,
          spread,
          target,
          verdict};
}

}  // namespace

double quantile(Samples samples, double fraction) {
  std::sort(samples.begin(), samples.end());
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const double below = std::floor(position);
  return std::lerp(samples.at(static_cast<std::size_t>(below)),
                   samples.at(static_cast<std::size_t>(std::ceil(position))), position - below);
}

Samples combine(const Samples& left, const Samples& right,
                const std::function<double(double, double)>& operation) {
  Samples result;
  for (std::size_t round = 0; round < left.size(); ++round) {
    result.push_back(operation(left[round], right.at(round)));
  }
  return result;
}

std::vector<std::string> unmet_targets(const Comparisons& comparisons) {
  std::vector<std::string> figures;
  for (const Comparison& row : comparisons) {
    if (row.target && cells_of(row).back() != target_met) {
      figures.push_back(row.figure);
    }
  }
  return figures;
}

std::string format_table(const Comparisons& comparisons) {
  std::vector<Cells> rows{
      {"figure", "measured", "peer", "unit", "peer is", "ratio", "middle half", "target", ""}};
  std::transform(comparisons.begin(), comparisons.end(), std::back_inserter(rows), cells_of);
  std::array<std::size_t, column_count> widths{};
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string table;
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      table += right_aligned[column] ? fmt::format("{:>{}}  ", row[column], widths[column])
                                     : fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    table.erase(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table +
         "\nFigures are medians of interleaved rounds. The middle half is of the rounds' ratios.\n";
}

}  // namespace pvlab::bench
