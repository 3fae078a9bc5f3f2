#include "standings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "noise.hpp"

namespace pvlab {
namespace {

class GeometricMean {
 public:
  void add(double ratio) {
    log_sum_ += std::log(ratio);
    ++count_;
  }
  [[nodiscard]] double value() const { return std::exp(log_sum_ / count_); }

 private:
  double log_sum_ = 0;
  u32 count_ = 0;
};

struct Tally {
  Standing standing;
  GeometricMean to_best_other;
  std::map<std::string, GeometricMean> to_rival;
};

void count_cell(const ScenarioSummary& cell, std::map<std::string, Tally>& tallies) {
  for (const Contender& contender : cell.contenders) {
    tallies[contender.name].standing.failed += is_failure(contender.status) ? 1 : 0;
  }
  const std::vector<NamedRatio> rates = rates_in(cell);
  if (rates.size() < 2 || was_starved(cell)) {
    return;
  }
  for (const NamedRatio& own : rates) {
    Tally& tally = tallies[own.name];
    double ratio = HUGE_VAL;
    for (const NamedRatio& other : rates) {
      if (&other != &own) {
        tally.to_rival[other.name].add(own.value / other.value);
        ratio = std::min(ratio, own.value / other.value);
      }
    }
    tally.to_best_other.add(ratio);
    Standing& standing = tally.standing;
    ++standing.cells;
    standing.won += ratio > 1 ? 1 : 0;
    if (!standing.worst || ratio < standing.worst->value) {
      standing.worst = {cell.name, ratio};
    }
  }
}

Standing concluded(const std::string& lock, const Tally& tally) {
  Standing standing = tally.standing;
  standing.lock = lock;
  if (standing.cells > 0) {
    standing.to_best_other = tally.to_best_other.value();
  }
  for (const auto& [rival, mean] : tally.to_rival) {
    if (!standing.best_rival || mean.value() < standing.best_rival->value) {
      standing.best_rival = {rival, mean.value()};
    }
  }
  return standing;
}

Standings standings_over(CellKind kind, std::span<const ScenarioSummary> scenarios) {
  std::map<std::string, Tally> tallies;
  for (const ScenarioSummary& cell : scenarios) {
    if ((kind == kind_of(cell) || kind == CellKind::all) && cell.contenders.size() > 1 &&
        has_lock(cell.config())) {
      count_cell(cell, tallies);
    }
  }
  Standings standings{.over = kind};
  for (const auto& [lock, tally] : tallies) {
    standings.locks.push_back(concluded(lock, tally));
  }
  std::ranges::stable_sort(standings.locks, {}, [](const Standing& standing) {
    return std::pair(standing.failed > 0, -standing.to_best_other.value_or(0));
  });
  return standings;
}

}  // namespace

std::string name_of(CellKind kind) {
  constexpr std::array names{"simulated", "real", "all"};
  return names.at(static_cast<std::size_t>(kind));
}

CellKind kind_of(const ScenarioSummary& cell) {
  return cell.config().engine == EngineKind::sim ? CellKind::simulated : CellKind::real;
}

std::vector<NamedRatio> rates_in(const ScenarioSummary& cell) {
  std::vector<NamedRatio> rates;
  for (const Contender& contender : cell.contenders) {
    if (contender.can_be_ranked() && contender.digest.throughput) {
      double seconds = 0;
      for (const RunResult* run : contender.runs) {
        seconds += in_seconds(run->elapsed);
      }
      rates.push_back({contender.name, std::max(contender.digest.throughput->mean, 1 / seconds)});
    }
  }
  return rates;
}

std::vector<Standings> standings_of(std::span<const ScenarioSummary> scenarios) {
  std::vector<Standings> all{standings_over(CellKind::simulated, scenarios),
                             standings_over(CellKind::real, scenarios)};
  std::erase_if(all, [](const Standings& standings) { return standings.locks.empty(); });
  if (all.size() == 2) {
    all.push_back(standings_over(CellKind::all, scenarios));
  }
  return all;
}

}  // namespace pvlab
