#include <gmock/gmock.h>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

using Command = Shell;
using CommandWithKvm = ShellWithKvm;

TEST_F(Command, APageNamesTheCommandsThatMakeItAgain) {
  const std::string command = "pvlab run --engine sim --vcpus 2 --duration '1 ms' --format html";
  const Outcome outcome = run(command);
  EXPECT_THAT(outcome.out, StartsWith("<!DOCTYPE html>"));
  EXPECT_THAT(outcome.out, HasSubstr(">" + command + "<"));
  EXPECT_THAT(outcome.out, HasSubstr(">pvlab run --engine sim --machine "));
}

TEST_F(Command, SavedResultsGiveThePageOfTheLiveRun) {
  const Outcome outcome = run(R"(set -e
options='--engine sim --lock tas,ticket --vcpus 4 --pcpus 2 --duration 10ms'
pvlab compare $options --output live.HTML
pvlab compare $options --format json | pvlab report - --format html >saved.html
diff <(grep -v '^<footer>' live.HTML) <(grep -v '^<footer>' saved.html))");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(contents("saved.html"), HasSubstr("The worst stall of ticket"));
}

TEST_F(Command, ACommandWithoutAPageRefusesAndKeepsTheFile) {
  for (const std::string command : {"steal --engine sim --count 1", "check --lock tas"}) {
    const Outcome outcome = run("echo old >old.html; pvlab " + command + " --output old.html");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("writes no HTML"));
    EXPECT_EQ(contents("old.html"), "old\n");
  }
}

TEST_F(CommandWithKvm, MapWritesAPage) {
  const Outcome outcome = run("pvlab map --lock ticket --random 0 --format html");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr(R"(<span class="verdict as-waiter">)"));
  EXPECT_THAT(outcome.out, HasSubstr("xadd"));
}

}  // namespace
}  // namespace pvlab
