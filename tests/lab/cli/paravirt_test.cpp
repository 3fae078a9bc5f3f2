#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using nlohmann::json;
using testing::HasSubstr;

TEST_F(ShellWithKvm, ComparePutsParavirtualIpisBesideEmulatedOnes) {
  const Outcome outcome =
      run("pvlab compare --workload ipi --vcpus 2 --duration 100ms --repeat 1 --format json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json summary = json::parse(outcome.out).at("summary");
  ASSERT_EQ(summary.size(), 2);
  EXPECT_EQ(summary[0].at("name"), "paravirt");
  EXPECT_EQ(summary[1].at("name"), "emulated");
  EXPECT_TRUE(summary[0].at("lock").is_null());
}

TEST_F(ShellWithKvm, TheHostSchedulerAndSwitchesSurviveARerun) {
  const Outcome first =
      run("pvlab run --workload busy --scheduler host --switch Yield_On_Spin "
          "--switch halt-polling=off --duration 20ms --format json");
  ASSERT_EQ(first.status, 0) << first.err;
  const json original = json::parse(first.out).at("runs").at(0);
  EXPECT_EQ(original.at("config").at("scheduler"), "host");
  EXPECT_EQ(original.at("config").at("switch"), json({"halt-polling=off", "yield-on-spin"}));
  EXPECT_TRUE(original.at("acquisitions").is_null());
  const Outcome again = run(original.at("command").get<std::string>() + " --format json");
  EXPECT_EQ(json::parse(again.out).at("runs").at(0).at("config"), original.at("config"));
}

TEST_F(Shell, WhatNeedsALockIsRefusedWithoutOne) {
  for (const std::string options : {"--lock tas", "--hold 1us", "--preempt holder"}) {
    const Outcome outcome = run("pvlab run --workload busy " + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr("has no lock"));
  }
}

}  // namespace
}  // namespace pvlab
