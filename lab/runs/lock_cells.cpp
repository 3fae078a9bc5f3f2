#include "lock_cells.hpp"

#include <algorithm>
#include <array>

#include "lab/text/text.hpp"
#include "noise.hpp"

namespace pvlab {
namespace {

using Names = std::vector<std::string>;

constexpr VmId first_vm{0};

const std::string& first_lock_of(const Contender& contender) {
  return contender.runs.front()->config.programs[first_vm].lock.spec;
}

// Each once, in the order of the VMs.
Names neighbour_locks_of(const Contender& contender) {
  const Config& config = contender.runs.front()->config;
  Names locks;
  for (const VmId vm : config.programs.ids()) {
    const std::string& lock = config.programs[vm].lock.spec;
    if (vm != first_vm && !lock.empty() && std::ranges::find(locks, lock) == locks.end()) {
      locks.push_back(lock);
    }
  }
  return locks;
}

bool has_neighbour(const ScenarioSummary& cell) {
  const Names locks = neighbour_locks_of(cell.contenders.front());
  const auto shares_them = [&](const Contender& contender) {
    return has_lock(contender.runs.front()->config, first_vm) &&
           neighbour_locks_of(contender) == locks;
  };
  const auto differs = [&](const Contender& contender) {
    return locks != Names{first_lock_of(contender)};
  };
  return !locks.empty() && std::ranges::all_of(cell.contenders, shares_them) &&
         std::ranges::any_of(cell.contenders, differs);
}

// The figures of one VM, under the names of the first VM's locks.
ScenarioSummary view_of(const ScenarioSummary& cell, VmId vm) {
  ScenarioSummary view = narrow_to(cell, vm);
  for (Contender& contender : view.contenders) {
    contender.name = first_lock_of(contender);
  }
  return view;
}

// A total would credit a lock with what its neighbour's did.
ScenarioSummary own_view_of(const ScenarioSummary& cell) {
  return has_neighbour(cell) ? view_of(cell, first_vm) : cell;
}

const Contender* find_lock(const ScenarioSummary& view, const std::string& lock) {
  const auto found = std::ranges::find(view.contenders, lock, &Contender::name);
  return found == view.contenders.end() ? nullptr : &*found;
}

std::optional<double> rate_of(const std::string& lock, std::span<const NamedRatio> rates) {
  const auto found = std::ranges::find(rates, lock, &NamedRatio::name);
  return found == rates.end() ? std::nullopt : std::optional(found->value);
}

std::optional<double> measured_throughput(const Contender& contender) {
  const std::optional<Sample>& sample = contender.digest.throughput;
  return contender.status == RunStatus::ok && sample ? std::optional(sample->mean) : std::nullopt;
}

LockCell standing_in(const ScenarioSummary& view, const Contender& own) {
  LockCell cell{.name = view.name,
                .kind = kind_of(view),
                .status = own.status,
                .throughput = measured_throughput(own),
                .caveat = caveat_on(view)};
  if (own.digest.wait) {
    cell.longest_wait = own.digest.wait->max;
  }
  std::vector<NamedRatio> rates = rates_in(view);
  const std::optional<double> rate = rate_of(own.name, rates);
  std::erase_if(rates, [&](const NamedRatio& other) { return other.name == own.name; });
  if (!rate) {
    cell.ranking = is_failure(own.status) ? Ranking::failed
                   : cell.throughput      ? Ranking::unsettled
                                          : Ranking::unfinished;
  } else if (rates.empty()) {
    cell.ranking = Ranking::unrivalled;
  } else if (was_starved(view)) {
    cell.ranking = Ranking::starved;
  } else {
    const NamedRatio best = std::ranges::max(rates, {}, &NamedRatio::value);
    cell.to_best_other = {best.name, *rate / best.value};
  }
  return cell;
}

void add_to(std::optional<double>& sum, std::optional<double> part) {
  if (part) {
    sum = sum.value_or(0) + *part;
  }
}

Neighbour neighbour_in(const ScenarioSummary& cell, const std::string& lock,
                       const std::optional<std::string>& reference) {
  Neighbour neighbour{join(neighbour_locks_of(cell.contenders.front()), ",")};
  std::optional<double> beside_lock;
  std::optional<double> beside_reference;
  for (const VmId vm : cell.config().programs.ids()) {
    if (vm != first_vm) {
      const ScenarioSummary view = view_of(cell, vm);
      const std::vector<NamedRatio> rates = rates_in(view);
      add_to(neighbour.throughput, measured_throughput(*find_lock(view, lock)));
      add_to(beside_lock, rate_of(lock, rates));
      add_to(beside_reference, reference ? rate_of(*reference, rates) : std::nullopt);
    }
  }
  if (reference && beside_lock && beside_reference) {
    neighbour.to_reference = {*reference, *beside_lock / *beside_reference};
  }
  return neighbour;
}

}  // namespace

std::string name_of(Ranking ranking) {
  constexpr std::array names{"ranked",     "failed",  "unfinished",
                             "unrivalled", "starved", "unsettled"};
  return names.at(static_cast<std::size_t>(ranking));
}

bool LockCells::has_neighbours() const {
  return std::ranges::any_of(cells,
                             [](const LockCell& cell) { return cell.neighbour.has_value(); });
}

Names locks_in(std::span<const ScenarioSummary> scenarios) {
  Names locks;
  for (const ScenarioSummary& cell : scenarios) {
    if (!has_lock(cell.config())) {
      continue;
    }
    for (const Contender& contender : own_view_of(cell).contenders) {
      if (std::ranges::find(locks, contender.name) == locks.end()) {
        locks.push_back(contender.name);
      }
    }
  }
  return locks;
}

LockCells cells_of(std::span<const ScenarioSummary> scenarios, const std::string& lock,
                   const std::optional<std::string>& reference) {
  LockCells all{lock};
  for (const ScenarioSummary& scenario : scenarios) {
    if (!has_lock(scenario.config())) {
      continue;
    }
    const ScenarioSummary view = own_view_of(scenario);
    const Contender* own = find_lock(view, lock);
    if (own == nullptr) {
      continue;
    }
    LockCell& cell = all.cells.emplace_back(standing_in(view, *own));
    if (has_neighbour(scenario)) {
      const std::optional<NamedRatio>& best = cell.to_best_other;
      cell.neighbour = neighbour_in(
          scenario, lock, best ? std::optional(reference.value_or(best->name)) : std::nullopt);
    }
  }
  std::ranges::stable_sort(all.cells, {}, &LockCell::kind);
  return all;
}

}  // namespace pvlab
