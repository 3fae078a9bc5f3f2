// The Test Anything Protocol, version 13.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "vmm/support/errors.hpp"

namespace pvlab {

enum class Grade { passed, failed, skipped, interrupted };

struct TestPoint {
  Grade grade;
  std::string name;
  std::string remark;    // on the same line; for a skip, the reason
  std::string comments;  // the lines below it
};

std::string tap_lines(std::size_t position, const TestPoint& point);

// Runs `count` tests, and gives `write` each one's lines as it ends. Only a run in which every test
// passed is a success: one with skips and no failure gives `host_lacks`.
ExitStatus run_as_tap(std::size_t count, const std::function<TestPoint(std::size_t)>& run,
                      const std::function<void(std::string_view)>& write);

}  // namespace pvlab
