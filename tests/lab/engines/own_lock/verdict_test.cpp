// Locks that make good figures, and are wrong all the same.
#include <set>

#include "own_shell.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;

const std::string sly = "sly=$source/tests/lab/engines/own_lock/sly.hpp\n";

std::string compare_sly(const std::string& engine) {
  return sly +
         "pvlab compare --lock $sly:flaw=dies,$sly:flaw=strands,$sly:flaw=keeps,$sly:flaw=empty,"
         "broken,$sly --vcpus 4 --pcpus 1 --hold 0 --warm-up 0 --duration 2ms --repeat 1 "
         "--timeout 100s --format json --engine " +
         engine;
}

// However short and overcommitted the run is.
void expect_verdicts(const nlohmann::json& result) {
  const nlohmann::json& runs = result["runs"];
  ASSERT_EQ(runs.size(), 6);
  // On a loaded host the lock may not live to make its fatal release.
  if (runs[0]["acquisitions"] > 20) {
    EXPECT_EQ(runs[0]["status"], "hang");
  }
  EXPECT_EQ(runs[1]["status"], "hang");
  EXPECT_EQ(runs[1]["liveness"], "deadlocked");
  EXPECT_THAT(runs[1]["failure"], HasSubstr("with vCPU 1 in lock()."));
  EXPECT_EQ(runs[2]["status"], "hang");
  EXPECT_THAT(runs[2]["failure"], HasSubstr("with vCPU 1 in unlock()."));
  EXPECT_EQ(runs[5]["status"], "ok");
  for (const nlohmann::json& row : result["summary"]) {
    EXPECT_TRUE(row["status"] == "ok" || row["ratio_to_best"]["value"].is_null()) << row["name"];
  }
}

// A loaded host may keep all the others off their CPU while the holder sleeps.
void expect_violations(const std::function<nlohmann::json()>& run_both) {
  std::set<std::string> caught;
  for (int attempt = 0; attempt < 20 && caught.size() < 2; ++attempt) {
    const nlohmann::json result = run_both();
    for (const nlohmann::json& row : result["summary"]) {
      if (row["status"] == "violation") {
        caught.insert(row["name"].get<std::string>());
      }
    }
  }
  EXPECT_EQ(caught.size(), 2);
}

std::string compare_non_locks(const std::string& engine) {
  return sly +
         "pvlab compare --lock $sly:flaw=empty,broken --vcpus 2 --pcpus 1 --hold 0 --warm-up 0 "
         "--duration 1ms --repeat 1 --format json --engine " +
         engine + " || true";
}

TEST_F(OwnLockShell, TheSimulatorSeesThroughGoodFigures) {
  const nlohmann::json result = json_from(compare_sly("sim"), 1);
  expect_verdicts(result);
  EXPECT_THAT(result["runs"][0]["failure"], HasSubstr("with vCPUs 0-3 in lock()."));
  EXPECT_EQ(result["runs"][3]["status"], "violation");
  EXPECT_EQ(result["runs"][4]["status"], "violation");
}

TEST_F(OwnLockShell, NativeThreadsSeeThroughGoodFigures) {
  expect_verdicts(json_from(compare_sly("native"), 1));
  expect_violations([&] { return json_from(compare_non_locks("native")); });
}

TEST_F(OwnLockOnKvm, SeesThroughGoodFigures) {
  expect_verdicts(json_from(compare_sly("kvm"), 1));
  expect_verdicts(json_from(compare_sly("kvm --scheduler host --meter sampled"), 1));
  expect_violations([&] { return json_from(compare_non_locks("kvm")); });
}

TEST_F(OwnLockShell, ARaceShowsWithoutWorkInTheLock) {
  const nlohmann::json result = json_from(
      sly + "pvlab run --engine sim --lock $sly:flaw=racy --hold 0 --duration 2ms --format json",
      1);
  EXPECT_EQ(result["runs"][0]["status"], "violation");
}

TEST_F(OwnLockShell, StarvationIsNoHang) {
  const std::string command =
      sly + "pvlab run --engine sim --lock $sly:flaw=starves --vcpus 3 --duration 10ms";
  const nlohmann::json starved = json_from(command + " --format json")["runs"][0];
  EXPECT_EQ(starved["status"], "ok");
  EXPECT_EQ(starved["liveness"], "starved");
  EXPECT_THAT(run(command).out, HasSubstr("starved vCPU 1"));
}

}  // namespace
}  // namespace pvlab
