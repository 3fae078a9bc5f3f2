#include "report.hpp"

#include <fmt/core.h>

namespace pvlab::selftest {
namespace {

// For a test that accounts for every exit: what its IPIs cost.
std::string ipi_costs(const ExitCounts& exits) {
  const auto count = [&](ExitReason reason) { return exits.at(static_cast<std::size_t>(reason)); };
  return fmt::format("exits: {} to send, {} to fetch, {} to acknowledge",
                     count(ExitReason::send_ipi) + count(ExitReason::ipi_send),
                     count(ExitReason::ipi_status), count(ExitReason::ipi_clear));
}

}  // namespace

TestPoint test_point(const Test& test, const Finding& finding) {
  TestPoint point{finding.grade, test.name()};
  if (finding.grade == Grade::skipped) {
    point.remark = finding.reason;
  } else if (finding.grade == Grade::failed) {
    point.comments = fmt::format("rule: {}\n{}", test.of->rule, finding.reason);
  } else if (test.of->no_other_exits) {
    point.comments = ipi_costs(finding.exits);
  }
  return point;
}

std::string list_tests(const std::vector<Test>& tests) {
  std::size_t width = 0;
  for (const Test& test : tests) {
    width = std::max(width, test.name().size());
  }
  std::string lines;
  for (const Test& test : tests) {
    lines += fmt::format("{:{}}  {}\n", test.name(), width, test.of->rule);
  }
  return lines;
}

}  // namespace pvlab::selftest
