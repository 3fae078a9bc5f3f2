#include "remarks.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "lab/experiment/liveness.hpp"
#include "lab/options/programs.hpp"
#include "lab/options/selection.hpp"
#include "lab/runs/doubts.hpp"
#include "lab/text/numbers.hpp"

namespace pvlab {
namespace {

enum Part : u8 { held, preempted, stalled, unwanted };
using Parts = std::array<double, 4>;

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
  if (own[stalled] > in_seconds(longest_handover) && contender.digest.steal.value_or(0) > 0.05) {
    return "the next in line was preempted: free with waiters for " + share;
  }
  if (own[stalled] > in_seconds(longest_handover)) {
    return "it stood free while running vCPUs waited, for " + share;
  }
  return "slower handovers: free with waiters for " + cost;
}

Cell standing_of(const ScenarioSummary& scenario, const Contender& contender) {
  if (scenario.contenders.size() == 1) {
    return {};
  }
  if (contender.status == RunStatus::ok && !contender.can_be_ranked()) {
    return {contender.is_unsettled() ? "unsettled" : "two states", Tone::poor};
  }
  if (!contender.to_best) {
    return {contender.status == RunStatus::ok ? no_figure : name_of(contender.status), Tone::bad};
  }
  if (&contender == &scenario.contenders.at(scenario.best.value())) {
    return {"best", Tone::good};
  }
  const Ratio& ratio = *contender.to_best;
  const Tone tone = !clearly_lost(contender) ? Tone::plain
                    : ratio.value < 0.5      ? Tone::bad
                                             : Tone::poor;
  // Below a thousandth the zeros crowd the table, and only the order of magnitude matters.
  if (ratio.interval && ratio.interval->high < 0.001) {
    return {fmt::format("{}% (<0.1)", show_percentage(ratio.value)), tone};
  }
  const std::string value = show_percentage(ratio.value) + "%";
  if (!ratio.interval) {
    return {value, tone};
  }
  // The bounds get as many decimals as the value.
  const std::size_t point = value.find('.');
  const std::size_t decimals = point == std::string::npos ? 0 : value.size() - point - 2;
  const auto bound = [&](double share) {
    return share == 0 ? "0" : fmt::format("{:.{}f}", 100 * share, decimals);
  };
  return {fmt::format("{} ({}-{})", value, bound(ratio.interval->low), bound(ratio.interval->high)),
          tone};
}

std::vector<std::string> remarks_on(const ScenarioSummary& scenario, const Contender& contender) {
  std::vector<std::string> found;
  if (const std::optional<BootChoice> choice = boot_choice(contender.runs.front()->config)) {
    found.push_back(fmt::format("chose {} at boot, because {}", choice->name, choice->reason));
  }
  const Digest& digest = contender.digest;
  if (digest.violations > 0) {
    found.push_back("broke mutual exclusion " + counted(digest.violations, "time"));
  } else if (contender.status == RunStatus::interrupted) {
    found.push_back("interrupted after " + show_time(contender.runs.front()->elapsed));
  } else if (contender.status != RunStatus::ok) {
    found.push_back("ended with the status " + name_of(contender.status));
  }
  std::ranges::move(doubts_about(scenario, contender), std::back_inserter(found));
  const bool has_collapsed =
      contender.status == RunStatus::ok && contender.liveness == Liveness::collapsed;
  if (const std::optional<std::string> reason = why_it_lost(scenario, contender)) {
    found.push_back(*reason);
  } else if (has_collapsed && scenario.contenders.size() == 1) {
    found.emplace_back("collapsed, but does not hang: the lock mostly waited for a preempted vCPU");
  }
  // A lock that is preempted less often than its rivals has an advantage that the reader should
  // see.
  const InjectionCounts& injected = digest.injected;
  const u64 planned = injected.holder + injected.waiter + injected.outside + injected.missed;
  if (scenario.contenders.size() > 1 && injected.missed * 10 > planned) {
    found.push_back(fmt::format("{} of {} preemptions missed", injected.missed, planned));
  }
  return found;
}

}  // namespace pvlab
