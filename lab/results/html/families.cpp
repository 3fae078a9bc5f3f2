#include "families.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "lab/options/rerun.hpp"
#include "lab/text/text.hpp"

namespace pvlab::html {
namespace {

struct Setting {
  const char* option;  // as a sweep names it in its cells
  const char* title;
  Quantity quantity;
  double (*value)(const Config&);
};

double vcpus_of(const Config& config) { return config.shape.vcpus_per_vm; }
double pcpus_of(const Config& config) { return static_cast<double>(config.cpus.size()); }
double overcommit_of(const Config& config) { return config.shape.total_vcpus() / pcpus_of(config); }
double vms_of(const Config& config) { return config.shape.vms; }
template <auto count>
double count_of(const Config& config) {
  return config.*count;
}
template <auto time>
double time_of(const Config& config) {
  return static_cast<double>((config.*time).count());
}

// At a fixed overcommit, the vCPUs follow the host's CPUs.
constexpr std::array settings{
    Setting{"vcpus", "vCPUs", Quantity::number, vcpus_of},
    Setting{"pcpus", "vCPUs", Quantity::number, vcpus_of},
    Setting{"pcpus", "host CPUs", Quantity::number, pcpus_of},
    Setting{"overcommit", "vCPUs for each host CPU", Quantity::number, overcommit_of},
    Setting{"vms", "VMs", Quantity::number, vms_of},
    Setting{"hold", "hold time", Quantity::nanoseconds, time_of<&Config::hold>},
    Setting{"think", "think time", Quantity::nanoseconds, time_of<&Config::think>},
    Setting{"slice", "time slice", Quantity::nanoseconds, time_of<&Config::slice>},
    Setting{"lines", "cache lines", Quantity::number, count_of<&Config::lines>},
    Setting{"nodes", "nodes", Quantity::number, count_of<&Config::nodes>}};

struct Kinship {
  std::string name;
  std::string conditions;

  auto operator<=>(const Kinship&) const = default;
};

// A cell is called "TITLE, option=value option=value", with every option that its group varies.
std::optional<Kinship> kinship_in_sweep(const ScenarioSummary& cell, const Setting& setting) {
  std::string name = " " + cell.name;
  const std::size_t start = name.rfind(fmt::format(" {}=", setting.option));
  if (start == std::string::npos) {
    return std::nullopt;
  }
  name.erase(start, name.find(' ', start + 1) - start);
  if (name.ends_with(',')) {
    name.pop_back();
  }
  return Kinship{std::string(trim(name))};
}

// Separate runs that were merged are called "dedicated (1)", "dedicated (2)" and so on.
std::optional<Kinship> kinship_of_runs(const ScenarioSummary& scenario, const Setting& setting) {
  const std::size_t ordinal = scenario.name.rfind(" (");
  if (ordinal == std::string::npos) {
    return std::nullopt;
  }
  std::set<std::string> free{"lock", "seed", setting.option};
  if (setting.value == vcpus_of) {
    free.insert({"vcpus", "pcpus", "cpu-list", "nodes"});
  }
  Kinship kinship{scenario.name.substr(0, ordinal)};
  for (const auto& [option, value] : options_for(scenario.config()).values) {
    kinship.conditions += free.contains(option) ? "" : fmt::format("{}={}\n", option, value);
  }
  return kinship;
}

bool makes_curves(Family& family) {
  auto& members = family.members;
  std::stable_sort(members.begin(), members.end(), [](auto& a, auto& b) { return a.x < b.x; });
  return members.size() > 1 &&
         std::adjacent_find(members.begin(), members.end(),
                            [](auto& a, auto& b) { return a.x == b.x; }) == members.end();
}

}  // namespace

std::vector<Family> families_of(std::span<const ScenarioSummary> scenarios, bool is_sweep) {
  std::vector<Family> families;
  std::set<const ScenarioSummary*> placed;
  for (const Setting& setting : settings) {
    std::vector<Family> candidates;
    std::map<Kinship, std::size_t> indices;
    for (const ScenarioSummary& scenario : scenarios) {
      const auto kinship = (is_sweep ? kinship_in_sweep : kinship_of_runs)(scenario, setting);
      if (kinship && !placed.contains(&scenario)) {
        const auto [entry, is_new] = indices.try_emplace(*kinship, candidates.size());
        if (is_new) {
          candidates.push_back({kinship->name, {setting.title, setting.quantity}});
        }
        candidates[entry->second].members.push_back({setting.value(scenario.config()), &scenario});
      }
    }
    for (Family& family : candidates) {
      if (makes_curves(family)) {
        for (const Family::Member& member : family.members) {
          placed.insert(member.scenario);
        }
        families.push_back(std::move(family));
      }
    }
  }
  return families;
}

}  // namespace pvlab::html
