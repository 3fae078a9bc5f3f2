#include "lab/engines/run.hpp"
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/settling.hpp"

namespace pvlab::bench::settling_on_kvm_group {
namespace {

Comparisons measure() {
  require_kvm(Config{}.kvm_device);
  Random random(2);
  std::vector<TextOptions> runs;
  while (runs.size() < 10) {
    auto& values = runs.emplace_back(random_overcommit(random, runs.size())).values;
    values["engine"] = "kvm";
    values["pcpus"] = "2";
    values["vcpus"] = "2";
  }
  return judge_settling("KVM", runs);
}

const Registration registration("settling-kvm", "Default KVM runs against ten times longer ones",
                                measure);

}  // namespace
}  // namespace pvlab::bench::settling_on_kvm_group
