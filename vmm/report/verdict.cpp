#include "verdict.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "numbers.hpp"
#include "vmm/options/programs.hpp"

namespace pvlab {
namespace {

enum Part : u8 { held, preempted, stalled, unwanted };
using Parts = std::array<double, 4>;

// No handover between running CPUs takes this long.
constexpr double longest_handover_seconds = 10e-6;

Parts shares_of(const Contender& contender) {
  const LockShares& time = contender.digest.lock_time.value();
  return {time.held_running, time.held_preempted.value_or(0), time.free_with_waiters, time.free};
}

// The parts add up to the time from one acquisition of a lock to the next.
Parts seconds_per_acquisition(const Contender& contender, u32 lock_count) {
  Parts parts = shares_of(contender);
  for (double& part : parts) {
    part *= lock_count / contender.digest.throughput.value().mean;
  }
  return parts;
}

std::string show_seconds(double seconds) { return show_time(Nanos{std::llround(seconds * 1e9)}); }

}  // namespace

bool clearly_lost(const Contender& contender) {
  if (!contender.to_best) {
    return false;
  }
  const Ratio& ratio = *contender.to_best;
  return ratio.interval ? ratio.interval->high < 1 && ratio.value < 0.95 : ratio.value < 0.5;
}

std::optional<std::string> why_it_lost(const ScenarioSummary& scenario,
                                       const Contender& contender) {
  if (!clearly_lost(contender)) {
    return std::nullopt;
  }
  const Contender& best = scenario.contenders.at(scenario.best.value());
  if (!contender.digest.lock_time || !best.digest.lock_time) {
    return std::nullopt;
  }
  const Parts shares = shares_of(contender);
  if (contender.digest.throughput.value().mean == 0) {
    return fmt::format("never acquired: held {} of the time, free with waiters {}",
                       show_share(shares[held] + shares[preempted]), show_share(shares[stalled]));
  }

  const Parts own = seconds_per_acquisition(contender, count_locks(scenario.config()));
  const Parts bests = seconds_per_acquisition(best, count_locks(scenario.config()));
  Part worst = held;
  for (const Part part : {preempted, stalled, unwanted}) {
    worst = own[part] - bests[part] > own[worst] - bests[worst] ? part : worst;
  }
  const std::string share = fmt::format("{} of the time ({}: {})", show_share(shares[worst]),
                                        best.name, show_share(shares_of(best)[worst]));
  const std::string cost = fmt::format("{} per acquisition ({}: {})", show_seconds(own[worst]),
                                       best.name, show_seconds(bests[worst]));
  if (worst == held) {
    return "longer critical sections: held for " + cost;
  }
  if (worst == preempted) {
    return "its holder was preempted for " + share;
  }
  if (worst == unwanted) {
    return "no running vCPU wanted it for " + cost;
  }
  if (own[stalled] > longest_handover_seconds && contender.digest.steal.value_or(0) > 0.05) {
    return "the next in line was preempted: free with waiters for " + share;
  }
  return "slower handovers: free with waiters for " + cost;
}

}  // namespace pvlab
