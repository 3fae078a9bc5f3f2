#include "tap.hpp"

#include <fmt/core.h>

#include <map>

namespace pvlab::selftest {
namespace {

std::string as_comment(std::string_view text) {
  std::string comment;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    comment += fmt::format("# {}\n", line);
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return comment;
}

// For a test that accounts for every exit: what its IPIs cost.
std::string ipi_costs(const ExitCounts& exits) {
  const auto count = [&](ExitReason reason) { return exits.at(static_cast<std::size_t>(reason)); };
  return fmt::format("# exits: {} to send, {} to fetch, {} to acknowledge\n",
                     count(ExitReason::send_ipi) + count(ExitReason::ipi_send),
                     count(ExitReason::ipi_status), count(ExitReason::ipi_clear));
}

std::string lines_for(std::size_t ordinal, const Test& test, const Finding& finding) {
  const std::string title = fmt::format("{} - {}", ordinal, test.name());
  switch (finding.grade) {
    case Grade::passed:
      return fmt::format("ok {}\n{}", title,
                         test.of->no_other_exits ? ipi_costs(finding.exits) : "");
    case Grade::failed:
      return fmt::format("not ok {}\n# rule: {}\n{}", title, test.of->rule,
                         as_comment(finding.reason));
    case Grade::skipped:
      return fmt::format("ok {} # SKIP {}\n", title,
                         finding.reason.substr(0, finding.reason.find('\n')));
    case Grade::interrupted:
      break;
  }
  return "Bail out! Interrupted.\n";
}

}  // namespace

ExitStatus report_as_tap(const std::vector<Test>& tests,
                         const std::function<Finding(const Test&)>& run,
                         const std::function<void(std::string_view)>& write) {
  write(fmt::format("TAP version 13\n1..{}\n", tests.size()));
  std::map<Grade, u32> counts;
  for (std::size_t index = 0; index < tests.size(); ++index) {
    const Finding finding = run(tests[index]);
    write(lines_for(index + 1, tests[index], finding));
    if (finding.grade == Grade::interrupted) {
      return ExitStatus::interrupted;
    }
    ++counts[finding.grade];
  }
  write(fmt::format("# {} passed, {} failed, {} skipped\n", counts[Grade::passed],
                    counts[Grade::failed], counts[Grade::skipped]));
  return counts[Grade::failed] != 0    ? ExitStatus::guest_failed
         : counts[Grade::skipped] != 0 ? ExitStatus::host_lacks
                                       : ExitStatus::success;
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
