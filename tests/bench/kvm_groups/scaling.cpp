// KVM's own cost grows faster than the number of vCPUs, so it is shown and then set aside. So is
// the fixed cost of a run, behind which a quadratic term could hide.
#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "tests/bench/harness/command.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench::scaling_group {
namespace {

constexpr std::size_t rounds = 21;
constexpr std::array<u32, 3> vcpu_counts{1, 25, 250};

// Linear growth gives 1 and quadratic growth 10.6. The rest allows for a difference's noise.
constexpr Target linear = at_most(2);

struct Costs {
  double whole_ms;
  double bare_ms;
  double own_ms;
  double own_kibibytes;
};

// KVM's time varies by more than all of pvlab's, so it must come from the very same run.
double milliseconds_outside_kvm(std::vector<std::string> words) {
  const std::string path = built_file("kvm_time.txt");
  words.insert(words.begin(),
               {"env", "LD_PRELOAD=" + built_file("libkvm_time.so"), "KVM_TIME_FILE=" + path});
  std::filesystem::remove(path);
  const double whole = command(words)().milliseconds;
  double kvm_nanoseconds = 0;
  if (!(std::ifstream(path) >> kvm_nanoseconds) || kvm_nanoseconds == 0) {
    throw std::runtime_error("libkvm_time.so saw no calls to KVM");
  }
  return whole - kvm_nanoseconds / 1e6;
}

Costs costs_with(const std::string& image, u32 vcpus) {
  const std::string count = std::to_string(vcpus);
  // One pCPU, since the bare loop has one thread.
  const std::vector<std::string> words{PVLAB_PROGRAM, "run",     image, "--vcpus",
                                       count,         "--pcpus", "1"};
  const CommandCost whole = command(words)();
  const CommandCost bare = command({built_file("bare_vcpus"), image, count})();
  return {whole.milliseconds, bare.milliseconds, milliseconds_outside_kvm(words),
          1024 * (whole.peak_mebibytes - bare.peak_mebibytes)};
}

Comparisons measure() {
  const std::string image = image_config("trivial", 1).image->path;
  std::vector<std::function<Costs()>> contenders;
  contenders.reserve(vcpu_counts.size());
  for (const u32 vcpus : vcpu_counts) {
    contenders.emplace_back([&image, vcpus] { return costs_with(image, vcpus); });
  }
  const auto costs = interleave(rounds, contenders);

  Comparisons rows;
  for (const std::size_t size : {1, 2}) {
    rows.push_back({fmt::format("time, {} vCPUs", vcpu_counts[size]), "ms",
                    samples_of(costs[size], &Costs::whole_ms), "KVM alone",
                    samples_of(costs[size], &Costs::bare_ms)});
  }
  const auto compare = [&](const std::string& name, double Costs::*figure, const char* unit,
                           const char* step_unit, double scale) {
    const auto per_added_vcpu = [&](std::size_t size) {
      const double added = vcpu_counts[size] - vcpu_counts[size - 1];
      return combine(samples_of(costs[size], figure), samples_of(costs[size - 1], figure),
                     [&](double more, double fewer) { return (more - fewer) * scale / added; });
    };
    rows.push_back({name + ", 250 vCPUs", unit, samples_of(costs[2], figure), "the same with 25",
                    samples_of(costs[1], figure), at_most(10)});
    rows.push_back({name + " per vCPU, 25 to 250", step_unit, per_added_vcpu(2),
                    "the same, 1 to 25", per_added_vcpu(1), linear});
  };
  compare("own time", &Costs::own_ms, "ms", "us", 1000);
  compare("own memory", &Costs::own_kibibytes, "KiB", "KiB", 1);
  return rows;
}

const Registration registration("scaling", "Time and memory from 25 to 250 vCPUs", measure);

}  // namespace
}  // namespace pvlab::bench::scaling_group
