#include "statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace pvlab {
namespace {

double square(double value) { return value * value; }

double critical_t(double degrees_of_freedom) {
  namespace policies = boost::math::policies;
  using PlainDouble = policies::policy<policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, PlainDouble>(degrees_of_freedom),
                  0.975);
}

double variance_of_mean(const Sample& sample) {
  return square(sample.deviation.value()) / static_cast<double>(sample.count);
}

// The ratios r for which a - r b does not differ significantly from zero. Scaled so that b is 1.
std::optional<Bounds> fieller_interval(const Sample& a, const Sample& b) {
  const double ratio = a.mean / b.mean;
  const double variance_a = variance_of_mean(a) / square(b.mean);
  const double variance_b = variance_of_mean(b) / square(b.mean);
  const double scaled_b = square(ratio) * variance_b;
  if (variance_a + scaled_b == 0) {
    return Bounds{ratio, ratio};
  }
  // Welch and Satterthwaite's degrees of freedom: locks differ in their variance.
  const double t_squared = square(critical_t(
      square(variance_a + scaled_b) / (square(variance_a) / static_cast<double>(a.count - 1) +
                                       square(scaled_b) / static_cast<double>(b.count - 1))));
  const double certainty = 1 - t_squared * variance_b;
  if (certainty <= 0) {
    return std::nullopt;
  }
  const double reach = std::sqrt(t_squared * (certainty * variance_a + scaled_b));
  return Bounds{std::max(0.0, (ratio - reach) / certainty), (ratio + reach) / certainty};
}

}  // namespace

std::optional<double> Sample::spread() const {
  return deviation && mean > 0 ? std::optional(*deviation / mean) : std::nullopt;
}

Sample sample_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  Sample sample{values.size(), std::accumulate(values.begin(), values.end(), 0.0) / count};
  if (values.size() > 1) {
    double squares = 0;
    for (const double value : values) {
      squares += square(value - sample.mean);
    }
    sample.deviation = std::sqrt(squares / (count - 1));
  }
  return sample;
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

std::optional<std::array<Sample, 2>> two_states_of(std::vector<double> values) {
  std::ranges::sort(values);
  for (std::size_t split = 1; split < values.size(); ++split) {
    const double low = values[split - 1];
    const double high = values[split];
    // As products, since a value may be 0.
    if (high > 3 * low && high * values.front() >= low * low &&
        high * high >= values.back() * low) {
      return {
          {sample_of(std::span(values).first(split)), sample_of(std::span(values).subspan(split))}};
    }
  }
  return std::nullopt;
}

std::optional<Bounds> interval_of_mean(const Sample& sample) {
  if (!sample.deviation) {
    return std::nullopt;
  }
  const double reach =
      critical_t(static_cast<double>(sample.count - 1)) * std::sqrt(variance_of_mean(sample));
  return Bounds{std::max(0.0, sample.mean - reach), sample.mean + reach};
}

std::optional<Ratio> ratio_of(const Sample& numerator, const Sample& denominator) {
  if (denominator.mean <= 0) {
    return std::nullopt;
  }
  const bool repeated = numerator.deviation && denominator.deviation;
  return Ratio{numerator.mean / denominator.mean,
               repeated ? fieller_interval(numerator, denominator) : std::nullopt};
}

}  // namespace pvlab
