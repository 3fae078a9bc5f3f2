#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace pvlab {

struct Sample {
  std::size_t count = 0;
  double mean = 0;
  std::optional<double> deviation;  // the sample standard deviation, from two values up

  // The deviation as a share of the mean.
  [[nodiscard]] std::optional<double> spread() const;
};

struct Bounds {
  double low = 0;
  double high = 0;
};

struct Ratio {
  double value = 0;
  std::optional<Bounds> interval;
};

// Both need at least one value.
Sample sample_of(std::span<const double> values);
double median_of(std::vector<double> values);

// The lower and the higher values, if a gap of over three times lies between them, and that gap is
// wider than either group.
std::optional<std::array<Sample, 2>> two_states_of(std::vector<double> values);

// Student's 95% confidence interval, of a mean that cannot be negative. It needs repetitions.
std::optional<Bounds> interval_of_mean(const Sample& sample);

// Of two independent means that cannot be negative, with Fieller's 95% confidence interval. That is
// absent without repetitions, or if the denominator is too uncertain to bound the ratio.
std::optional<Ratio> ratio_of(const Sample& numerator, const Sample& denominator);

}  // namespace pvlab
