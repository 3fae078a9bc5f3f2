#pragma once

#include "runner.hpp"

namespace pvlab::selftest {

TestPoint test_point(const Test& test, const Finding& finding);

// A line for each test: its name and its rule.
std::string list_tests(const std::vector<Test>& tests);

}  // namespace pvlab::selftest
