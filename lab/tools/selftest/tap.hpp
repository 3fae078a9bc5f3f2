// Runs protocol tests and reports them in the Test Anything Protocol.
#pragma once

#include "runner.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::selftest {

// `write` gets each test's lines as it ends. Only a run in which every test passed is a success:
// one with skips and no failure gives `host_lacks`.
ExitStatus report_as_tap(const std::vector<Test>& tests,
                         const std::function<Finding(const Test&)>& run,
                         const std::function<void(std::string_view)>& write);

// A line for each test: its name and its rule.
std::string list_tests(const std::vector<Test>& tests);

}  // namespace pvlab::selftest
