#include "lab/tools/selftest/report.hpp"

#include <gmock/gmock.h>

#include <set>

namespace pvlab::selftest {
namespace {

struct Report {
  ExitStatus status;
  std::string text;
};

Report report_of(const std::vector<Finding>& findings) {
  const Case example{.name = "a/b", .rule = "the rule"};
  Report report{};
  report.status = run_as_tap(
      findings.size(),
      [&](std::size_t index) {
        return test_point({&example, SchedulerKind::vmm}, findings[index]);
      },
      [&](std::string_view lines) { report.text += lines; });
  return report;
}

TEST(Tap, GivesEachTestItsLineAndAFailureItsReason) {
  const Report report =
      report_of({{Grade::passed}, {Grade::failed, "one\ntwo\n"}, {Grade::skipped, "why\nmore"}});
  EXPECT_EQ(report.text,
            "TAP version 13\n1..3\nok 1 - a/b:vmm\n"
            "not ok 2 - a/b:vmm\n# rule: the rule\n# one\n# two\n"
            "ok 3 - a/b:vmm # SKIP why\n# 1 passed, 1 failed, 1 skipped\n");
  EXPECT_EQ(report.status, ExitStatus::guest_failed);
}

TEST(Tap, ASkipIsNeverASuccess) {
  EXPECT_EQ(report_of({{Grade::passed}}).status, ExitStatus::success);
  EXPECT_EQ(report_of({{Grade::passed}, {Grade::skipped}}).status, ExitStatus::host_lacks);
}

TEST(Tap, AnInterruptionBailsOut) {
  const Report report = report_of({{Grade::interrupted}, {Grade::passed}});
  EXPECT_THAT(report.text, testing::EndsWith("1..2\nBail out! Interrupted.\n"));
  EXPECT_EQ(report.status, ExitStatus::interrupted);
}

TEST(Runner, SkipsWithoutKvm) {
  const selftest::Test test = select_tests("").front();
  EXPECT_EQ(run_test(test, config_for(test, {.kvm_device = "/dev/null"})).grade, Grade::skipped);
}

TEST(Filter, SelectsByPartOfTheNameAndRefusesToSelectNothing) {
  EXPECT_EQ(select_tests("masking-defers").size(), 2U);
  EXPECT_EQ(select_tests("masking-defers:host").size(), 1U);
  EXPECT_THROW(select_tests("no such test"), InputError);
}

TEST(Cases, HaveNamesOfTheirOwn) {
  std::set<std::string> names;
  for (const selftest::Test& test : select_tests("")) {
    EXPECT_TRUE(names.insert(test.name()).second) << test.name();
  }
}

}  // namespace
}  // namespace pvlab::selftest
