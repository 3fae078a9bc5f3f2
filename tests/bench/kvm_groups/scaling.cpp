// KVM's own cost grows faster than the number of vCPUs, so it is shown and then set aside.
#include <fmt/core.h>

#include "tests/bench/harness/command.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench {
namespace {

constexpr std::size_t rounds = 41;
constexpr u32 few = 25;
constexpr u32 many = 250;

Comparisons measure() {
  const std::string image = image_config("trivial", 1).image->path;
  std::vector<std::function<CommandCost()>> contenders;
  for (const u32 vcpus : {few, many}) {
    // One pCPU, since the bare loop has one thread.
    const std::string count = std::to_string(vcpus);
    contenders.push_back(command({PVLAB_PROGRAM, "run", image, "--vcpus", count, "--pcpus", "1"}));
    contenders.push_back(command({built_file("bare_vcpus"), image, count}));
  }
  const auto costs = interleave(rounds, contenders);

  Comparisons rows;
  const auto compare = [&](const char* name, const char* unit, double CommandCost::*figure) {
    const auto own_share = [&](u32 vcpus, std::size_t first) {
      const Samples whole = samples_of(costs[first], figure);
      const Samples bare = samples_of(costs[first + 1], figure);
      rows.push_back({fmt::format("{} vCPUs, {}", vcpus, name), unit, whole, "KVM alone", bare});
      return combine(whole, bare, std::minus<>());
    };
    const Samples with_few = own_share(few, 0);
    const Samples with_many = own_share(many, 2);
    rows.push_back({fmt::format("{} vCPUs, {} beyond KVM's", many, name), unit, with_many,
                    fmt::format("the same with {}", few), with_few, at_most(double{many} / few)});
  };
  compare("time", "ms", &CommandCost::milliseconds);
  compare("memory", "MiB", &CommandCost::peak_mebibytes);
  return rows;
}

const Registration registration("scaling", "Time and memory from 25 to 250 vCPUs", measure);

}  // namespace
}  // namespace pvlab::bench
