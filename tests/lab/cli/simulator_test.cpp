#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "lab/experiment/catalogue.hpp"
#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Simulated : public Shell {
 protected:
  [[nodiscard]] json result_of(const std::string& command) const {
    const Outcome outcome = run(command + " --format json");
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
    return json::parse(outcome.out);
  }
};

TEST_F(Simulated, TheSameCommandAndSeedGiveTheSameRunsOnAnyNumberOfCpus) {
  const std::string command =
      "pvlab compare --engine sim --lock tas,qspinlock --pcpus 3 --duration 4ms --warm-up 1ms "
      "--slice 500us --repeat 2";
  const json runs = result_of(command).at("runs");
  ASSERT_EQ(runs.size(), 12);
  const std::string on_one_cpu = "taskset -c " + std::to_string(number(allowed_cpus().front()));
  EXPECT_EQ(result_of(on_one_cpu + " " + command).at("runs"), runs);
  EXPECT_NE(result_of(command + " --seed 9").at("runs").at(0).at("vcpus"), runs.at(0).at("vcpus"));
}

TEST_F(Simulated, TheRerunCommandRepeatsARunOnAMachineFromAFile) {
  const json original =
      result_of(
          "pvlab list --machine skylake >'my: machine.toml' && pvlab run --nodes 1 --vcpus 3 "
          "--machine 'my: machine.toml:transfer-within=80ns' --warm-up 20ms --duration 2ms")
          .at("runs")
          .at(0);
  EXPECT_EQ(original.at("simulated"), true);
  EXPECT_GT(original.at("model").at("transfers_within"), 0);
  EXPECT_EQ(original.at("model").at("transfers_across"), 0);
  EXPECT_THAT(original.at("config").at("machine_values").get<std::string>(),
              HasSubstr(":transfer-within=80ns:"));
  EXPECT_EQ(result_of(original.at("command").get<std::string>()).at("runs").at(0), original);
}

TEST_F(Simulated, EveryWorkloadRuns) {
  for (const CatalogueEntry& workload : workload_catalogue()) {
    const json document =
        result_of("pvlab run --engine sim --duration 2ms --warm-up 0 --workload " + workload.name);
    EXPECT_EQ(document.at("runs").at(0).at("elapsed_ns"), 2'000'000) << workload.name;
  }
}

TEST_F(Simulated, AutoFallsBackAndSaysWhy) {
  for (const std::string command :
       {"run", "compare --lock tas --vcpus 2", "steal --interval 10ms"}) {
    const Outcome outcome = run("pvlab " + command + " --kvm-device absent --duration 10ms");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, testing::StartsWith("Simulated "));
    EXPECT_THAT(outcome.err, HasSubstr("simulated, because KVM cannot be used: absent does not"));
  }
}

TEST_F(Simulated, StealIsThreeQuartersForFourVcpusOnOneCpu) {
  const json document = result_of("pvlab steal --engine sim --count 1 --interval 48ms");
  EXPECT_EQ(document.at("simulated"), true);
  ASSERT_EQ(document.at("average").at("vcpus").size(), 4);
  for (const json& vcpu : document.at("average").at("vcpus")) {
    EXPECT_NEAR(vcpu.at("steal_percent").get<double>(), 75, 2);
  }
}

TEST_F(Simulated, AnImageIsRefused) {
  const Outcome outcome = run("pvlab run a.elf --engine sim");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("an image needs KVM"));
}

// The README's first example, as a host without KVM runs it.
TEST_F(Simulated, AFairLockOnTwoOvercommittedCpusHasCollapsedBeforeItIsMeasured) {
  const json runs =
      result_of("pvlab compare --engine sim --lock ticket,qspinlock --vcpus 4 --pcpus 2")
          .at("runs");
  ASSERT_EQ(runs.size(), 6U);
  for (const auto& one : runs) {
    EXPECT_LT(one.at("acquisitions_per_s"), 1000);
  }
}

}  // namespace
}  // namespace pvlab
