// Finding the scenarios that differ in one number only, and so make curves.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lab/runs/summary.hpp"
#include "line_chart.hpp"

namespace pvlab::html {

struct Family {
  struct Member {
    double x = 0;
    const ScenarioSummary* scenario = nullptr;
  };

  std::string name;  // what their names share; it may be empty
  Measure varied;
  std::vector<Member> members;  // at least two, by rising x
};

// A scenario is in at most one. The number of vCPUs is preferred to other settings.
std::vector<Family> families_of(std::span<const ScenarioSummary> scenarios, bool is_sweep);

}  // namespace pvlab::html
