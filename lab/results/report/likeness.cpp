#include "likeness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "ranks.hpp"

namespace pvlab {
namespace {

constexpr double least_alike_share = 0.95;
// A wide interval makes anything a tie, and a gap beyond this is worth seeing all the same.
constexpr double least_tied_share = 0.8;
constexpr double widest_gap_in_shares = 0.1;
constexpr double widest_p99_factor = 4;

bool keeps_up(const Contender& contender) {
  return contender.to_best && contender.digest.wait &&
         contender.to_best->value >=
             (ties_with_best(contender) ? least_tied_share : least_alike_share);
}

template <class Figure>
Bounds range_over(const ScenarioSummary& scenario, Figure figure) {
  const auto [least, most] = std::ranges::minmax_element(
      scenario.contenders, {}, [&](const Contender& one) { return figure(one.digest); });
  return {figure(least->digest), figure(most->digest)};
}

}  // namespace

std::optional<std::string> likeness_in(const ScenarioSummary& scenario) {
  const std::vector<Contender>& all = scenario.contenders;
  // Equal totals may hide a VM that gains at another's cost.
  if (all.size() < 2 || scenario.config().shape.vms > 1 || !std::ranges::all_of(all, keeps_up) ||
      all.front().digest.ipis) {
    return std::nullopt;
  }
  const Bounds fairness =
      range_over(scenario, [](const Digest& one) { return one.fairness.value_or(0); });
  const Bounds on_node = range_over(
      scenario, [](const Digest& one) { return one.handovers.share_on_node().value_or(1); });
  const Bounds p99 =
      range_over(scenario, [](const Digest& one) { return in_seconds(one.wait->p99); });
  if (fairness.high - fairness.low > widest_gap_in_shares ||
      on_node.high - on_node.low > widest_gap_in_shares || p99.high > widest_p99_factor * p99.low) {
    return std::nullopt;
  }
  // One hiccup of the host decides a longest wait, so that is told and not judged.
  const Contender& slowest =
      *std::ranges::max_element(all, {}, [](const Contender& one) { return one.digest.wait->max; });
  const Bounds rate = range_over(scenario, [](const Digest& one) { return one.rate()->mean; });
  return fmt::format("{} alike, at {} to {} acquired/s; the longest wait is {} ({})",
                     counted(all.size(), "lock"), show_rate(rate.low), show_rate(rate.high),
                     show_time(slowest.digest.wait->max), printable(slowest.name));
}

}  // namespace pvlab
