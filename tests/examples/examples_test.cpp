#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using Json = nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

class Examples : public ShellWithKvm {
 protected:
  [[nodiscard]] Outcome run_example(const std::string& name, const std::string& options) const {
    return run("pvlab run " + shell_word(test_guest(name).string()) + " --timeout 30s " + options);
  }
};

TEST_F(Examples, TheManualsCommandsBuildAndRunThem) {
  const Outcome outcome = run("ln -s " + shell_word(SOURCE_FOLDER) +
                              "/{docs,examples,guest,hypercalls,locks} . &&"
                              "sed -n '/^```sh$/,/^```$/{/^```/!p}' docs/guest-abi.md | bash -e");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, StartsWith("hello from a guest\n"));
  EXPECT_THAT(outcome.out, HasSubstr("\n9 pings answered\n"));
  EXPECT_THAT(outcome.out, HasSubstr("\ncounted to 400000\n"));
}

TEST_F(Examples, TheVmmAlonePreemptsAVcpuAndTheGuestSeesIt) {
  const Outcome outcome =
      run("cd " + shell_word(GUEST_FOLDER "/../examples") + " && ./steal_time spin.elf");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              testing::MatchesRegex("vCPU 0: [^\n]* of which 0 ms on purpose[^\n]*\n"
                                    "vCPU 1: [^\n]* of which 50 ms on purpose; the guest's record "
                                    "says ([5-9][0-9]|[0-9]{3,}) ms\n"));
}

TEST_F(Examples, HelloEndsByReturning) {
  const Outcome outcome = run_example("hello", "");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "hello from a guest\n");
}

TEST_F(Examples, PingSeesItsOwnSteal) {
  // On one CPU, nobody answers unless vCPU 0 is preempted.
  EXPECT_THAT(run_example("ping", "--vcpus 4 --pcpus 1").out, ContainsRegex("vCPU 0: [1-9]"));
  EXPECT_THAT(run_example("ping", "--vcpus 4 --pcpus 1 --hide steal-time").out,
              HasSubstr("vCPU 0: 0 us"));
}

TEST_F(Examples, PingTakesOneCallARoundForEach128Targets) {
  for (const auto& [vcpus, calls] : {std::pair{129, 3}, std::pair{130, 6}}) {
    const Outcome outcome =
        run_example("ping", "--slice 500us --pin --format json --vcpus " + std::to_string(vcpus));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, StartsWith(std::to_string(3 * (vcpus - 1)) + " pings answered\n"));
    EXPECT_EQ(Json::parse(outcome.out)["runs"][0]["exits"]["send_ipi"], calls);
  }
}

TEST_F(Examples, PingSaysWhenItCannotSend) {
  for (const std::string feature : {"ipi", "hypervisor"}) {
    const Outcome outcome = run_example("ping", "--vcpus 2 --hide " + feature);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "this host offers no PV IPIs\n");
  }
}

TEST_F(Examples, CounterWorksWhateverIsHidden) {
  for (const std::string hidden : {"", "--hide ipi", "--hide hypervisor"}) {
    const Outcome outcome = run_example("counter", "--vcpus 3 " + hidden);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, testing::MatchesRegex("counted to 300000\n"
                                                   "vCPU 0: [0-9]+ us stolen\n"
                                                   "vCPU 1: [0-9]+ us stolen\n"
                                                   "vCPU 2: [0-9]+ us stolen\n"));
  }
}

}  // namespace
}  // namespace pvlab
