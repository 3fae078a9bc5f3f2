// KVM's own cost grows faster than the number of vCPUs, so it is shown and then set aside. So is
// the fixed cost of a run, behind which a quadratic term could hide.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tests/bench/harness/command.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench {
namespace {

constexpr std::size_t rounds = 27;

struct Size {
  u32 vcpus;
  int runs_per_round;  // small runs are cheap, and what they differ by is small
};
constexpr std::array<Size, 3> sizes{{{1, 5}, {25, 5}, {250, 1}}};

// Linear growth gives 1 and quadratic growth 10.6. The rest allows for a difference's noise.
constexpr Target linear = at_most(2);

std::function<CommandCost()> typical_of(int runs, const std::function<CommandCost()>& run) {
  return [=] {
    std::vector<CommandCost> costs(runs);
    std::generate(costs.begin(), costs.end(), run);
    return CommandCost{median(samples_of(costs, &CommandCost::milliseconds)),
                       median(samples_of(costs, &CommandCost::peak_mebibytes))};
  };
}

struct Figure {
  double CommandCost::*member;
  const char* name;
  const char* unit;
  const char* small_unit;
  double small_units_per_unit;
};

// `costs` has pvlab's and then KVM's for each size.
void add_rows(Comparisons& rows, const std::vector<std::vector<CommandCost>>& costs,
              const Figure& figure) {
  std::vector<Samples> own_shares;
  for (std::size_t size = 0; size < sizes.size(); ++size) {
    const Samples whole = samples_of(costs[2 * size], figure.member);
    const Samples bare = samples_of(costs[2 * size + 1], figure.member);
    const u32 vcpus = sizes[size].vcpus;
    rows.push_back({fmt::format("{}, {} vCPU{}", figure.name, vcpus, vcpus == 1 ? "" : "s"),
                    figure.unit, whole, "KVM alone", bare});
    own_shares.push_back(combine(whole, bare, std::minus<>()));
  }
  const auto per_added_vcpu = [&](std::size_t size) {
    const double added = sizes[size].vcpus - sizes[size - 1].vcpus;
    return combine(own_shares[size], own_shares[size - 1], [&](double more, double fewer) {
      return (more - fewer) * figure.small_units_per_unit / added;
    });
  };
  rows.push_back({fmt::format("own {}, 250 vCPUs", figure.name), figure.unit, own_shares[2],
                  "the same with 25", own_shares[1], at_most(10)});
  rows.push_back({fmt::format("own {} per vCPU, 25 to 250", figure.name), figure.small_unit,
                  per_added_vcpu(2), "the same, 1 to 25", per_added_vcpu(1), linear});
}

Comparisons measure() {
  const std::string image = image_config("trivial", 1).image->path;
  std::vector<std::function<CommandCost()>> contenders;
  for (const auto [vcpus, runs] : sizes) {
    // One pCPU, since the bare loop has one thread.
    const std::string count = std::to_string(vcpus);
    contenders.push_back(
        typical_of(runs, command({PVLAB_PROGRAM, "run", image, "--vcpus", count, "--pcpus", "1"})));
    contenders.push_back(typical_of(runs, command({built_file("bare_vcpus"), image, count})));
  }
  const auto costs = interleave(rounds, contenders);

  Comparisons rows;
  add_rows(rows, costs, {&CommandCost::milliseconds, "time", "ms", "us", 1000});
  add_rows(rows, costs, {&CommandCost::peak_mebibytes, "memory", "MiB", "KiB", 1024});
  return rows;
}

const Registration registration("scaling", "Time and memory from 25 to 250 vCPUs", measure);

}  // namespace
}  // namespace pvlab::bench
