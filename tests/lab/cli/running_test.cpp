#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

TEST_F(Shell, CompareRunsEachLockInEachRepetition) {
  const Outcome outcome =
      run("pvlab compare --engine native --lock tas,mcs --vcpus 1 --duration 20ms --format json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json document = json::parse(outcome.out);
  EXPECT_EQ(document.at("runs").size(), 6);
  EXPECT_EQ(document.at("summary").size(), 2);
  EXPECT_EQ(document.at("summary").at(1).at("repetitions"), 3);
}

// The signal is sent once the program is seen to catch it, so no timing is involved.
TEST_F(Shell, AnInterruptionStillGivesAReport) {
  for (const std::string signal : {"INT", "TERM"}) {
    const Outcome outcome = run("signal=" + signal + R"sh(
      pvlab run --engine native --duration 1h --repeat 2 --format json &
      until [ /proc/$!/exe -ef "$(command -v pvlab)" ] &&
            (( 0x$(sed -n 's/^SigCgt:\s*//p' /proc/$!/status) >> 14 & 1 )); do sleep 0.01; done
      sleep 0.1; kill -$signal $!; wait $!)sh");
    EXPECT_EQ(outcome.status, 130) << outcome.err;
    const json document = json::parse(outcome.out);
    EXPECT_EQ(document.at("interrupted"), true);
    ASSERT_LE(document.at("runs").size(), 1);
    for (const json& entry : document.at("runs")) {
      EXPECT_EQ(entry.at("status"), "interrupted");
    }
  }
}

TEST_F(ShellWithKvm, TheBrokenLockIsCaught) {
  const Outcome outcome =
      run("pvlab compare --lock tas,broken --vcpus 2 --preempt holder --duration 200ms --repeat 1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("\nbroken .* violation "));
  EXPECT_THAT(outcome.out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(outcome.err, HasSubstr("mutual exclusion"));
}

TEST_F(ShellWithKvm, TheRerunCommandGivesTheSameConfiguration) {
  const Outcome first =
      run("pvlab run --vms 2 --lock tas,qspinlock:pending-loops=3 --pcpus 1 --pin --hold '0.5 US' "
          "--preempt holder:vm=0 --preempt random:times=random --hide kick --duration 10ms "
          "--repeat 2 --format json");
  ASSERT_EQ(first.status, 0) << first.err;
  const json original = json::parse(first.out).at("runs").at(1);
  EXPECT_EQ(original.at("config").at("seed"), 2);
  EXPECT_EQ(original.at("config").at("preempt").size(), 2);
  EXPECT_EQ(original.at("vms").at(1).at("lock"), "qspinlock:pending-loops=3");
  const Outcome again = run(original.at("command").get<std::string>() + " --format json");
  EXPECT_EQ(json::parse(again.out).at("runs").at(0).at("config"), original.at("config"));
}

TEST_F(ShellWithKvm, AnImageHasStandardOutputToItself) {
  const Outcome outcome = run(R"(pvlab run --pin "$echo" -- 'a b' --help -- '')");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "a b\n--help\n--\n\n");
  EXPECT_EQ(run(R"(pvlab run "$echo" --vms 2 -- hi | sort)").out, "[vm0] hi\n[vm1] hi\n");
}

TEST_F(ShellWithKvm, AnImagesConsoleMakesWayForData) {
  const Outcome outcome = run(R"(pvlab run "$echo" --format json -- hello -f)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::StartsWith("hello\n-f\npvlab: "));
  const json entry = json::parse(outcome.out).at("runs").at(0);
  EXPECT_EQ(entry.at("status"), "failed");
  EXPECT_EQ(entry.at("guest_exit_code"), 7);
  EXPECT_EQ(run(R"(pvlab run "$echo" --output report.txt -- hello)").out, "hello\n");
  EXPECT_THAT(contents("report.txt"), HasSubstr("running"));
}

TEST_F(ShellWithKvm, AnImageThatSpinsEndsAtItsTimeout) {
  const Outcome outcome = run(R"(pvlab run "$echo" --timeout 50ms -- -s)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("_start"));
}

TEST_F(ShellWithKvm, AnImageStopsWhenItsConsoleCannotBeWritten) {
  const Outcome outcome = run(R"(pvlab run "$echo" --timeout 1h -- -s >/dev/full)");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

TEST_F(ShellWithKvm, AMissingImageIsBadInput) {
  const Outcome outcome = run("pvlab run absent.elf --format json");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
}

TEST_F(ShellWithKvm, DoctorRunsAGuest) {
  const Outcome outcome = run("pvlab doctor");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("a guest ran on /dev/kvm"));
}

}  // namespace
}  // namespace pvlab
