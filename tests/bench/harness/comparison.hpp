// One row of the table: a figure beside its peer's.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace pvlab::bench {

// One value for each round.
using Samples = std::vector<double>;

double quantile(Samples samples, double fraction);
inline double median(const Samples& samples) { return quantile(samples, 0.5); }

// Round by round.
Samples combine(const Samples& left, const Samples& right,
                const std::function<double(double, double)>& operation);

// Runs each contender once in every round, after a round that is dropped. The order rotates, so
// that neither drift nor the one that ran before favours any. Returns each contender's results.
template <class Result = double>
std::vector<std::vector<Result>> interleave(
    std::size_t rounds, const std::vector<std::function<Result()>>& contenders) {
  std::vector<std::vector<Result>> results(contenders.size());
  for (std::size_t round = 0; round <= rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t index = (round + turn) % contenders.size();
      const Result result = contenders[index]();
      if (round > 0) {
        results[index].push_back(result);
      }
    }
  }
  return results;
}

// One figure of a contender that measures several.
template <class Result>
Samples samples_of(const std::vector<Result>& results, double Result::*figure) {
  Samples samples;
  for (const Result& result : results) {
    samples.push_back(result.*figure);
  }
  return samples;
}

// A bound on measured / peer.
struct Target {
  enum class Side { at_least, at_most };

  Side side;
  double ratio;
};

constexpr Target at_least(double ratio) { return {Target::Side::at_least, ratio}; }
constexpr Target at_most(double ratio) { return {Target::Side::at_most, ratio}; }

struct Comparison {
  std::string figure;
  std::string unit;
  Samples measured;  // empty if the row was skipped; `peer_name` then says why
  std::string peer_name;
  Samples peer;
  std::optional<Target> target;
};

using Comparisons = std::vector<Comparison>;

// The figures whose targets were missed, or lost in noise and so not shown to be met.
std::vector<std::string> unmet_targets(const Comparisons& comparisons);

std::string format_table(const Comparisons& comparisons);

}  // namespace pvlab::bench
