// Ctrl-Z and fg, in the middle of a run.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

// Stops the command's process group for 2 s, once it has started its vCPUs' threads.
std::string suspended(const std::string& command) {
  return "set -m; " + command + R"( --format json &
    until (($(cat /proc/$!/task/*/children | wc -w) > 0 || $(ls /proc/$!/task | wc -l) > 1)); do
      sleep 0.01
    done
    kill -STOP -- -$!; sleep 2; kill -CONT -- -$!; set +m; wait -f $!)";
}

// The pause covers the whole window of the first attempt.
void expect_unharmed(const Outcome& outcome) {
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json run = nlohmann::json::parse(outcome.out)["runs"][0];
  EXPECT_EQ(run["status"], "ok");
  EXPECT_NE(run["unsettled_because"], "suspended");
  EXPECT_GT(run["acquisitions"], 0);
}

const std::string contended_run = "pvlab run --vcpus 2 --hold 10us --warm-up 1s --duration 500ms";

TEST_F(Shell, ASuspendedNativeRunIsMadeAgain) {
  expect_unharmed(run(suspended(contended_run + " --engine native")));
}

TEST_F(ShellWithKvm, ASuspendedRunIsMadeAgain) {
  expect_unharmed(run(suspended(contended_run + " --engine kvm")));
}

}  // namespace
}  // namespace pvlab
