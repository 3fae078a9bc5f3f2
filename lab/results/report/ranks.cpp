#include "ranks.hpp"

#include <algorithm>

#include "lab/text/numbers.hpp"
#include "remarks.hpp"

namespace pvlab {

std::vector<const Contender*> in_rank_order(const ScenarioSummary& scenario) {
  std::vector<const Contender*> order;
  for (const Contender& contender : scenario.contenders) {
    order.push_back(&contender);
  }
  std::ranges::stable_sort(order, {}, [](const Contender* contender) {
    return contender->to_best ? -contender->to_best->value : is_failure(contender->status) ? 2 : 1;
  });
  return order;
}

bool ties_with_best(const Contender& contender) {
  if (!contender.to_best) {
    return false;
  }
  const Ratio& ratio = *contender.to_best;
  if (ratio.interval) {
    return ratio.interval->high >= 1;
  }
  // With repetitions, the interval is missing only if the best varied too much to bound it.
  constexpr double too_close_for_one_run = 0.95;
  return ratio.value >= too_close_for_one_run ||
         (contender.runs.size() > 1 && !clearly_lost(contender));
}

bool is_set_aside(const Contender& contender) {
  // Where all rates are zero there are no ratios, and yet nothing is wrong with the figures.
  const bool has_rate = contender.digest.rate().value_or(Sample{}).mean > 0;
  return contender.status != RunStatus::ok || (has_rate && !contender.to_best);
}

std::string why_unranked(const ScenarioSummary& scenario, const Contender& contender) {
  if (contender.status != RunStatus::ok) {
    return name_of(contender.status);
  }
  const std::string standing = standing_of(scenario, contender).text;
  return standing.empty() || standing == no_figure ? not_ranked : standing;
}

}  // namespace pvlab
