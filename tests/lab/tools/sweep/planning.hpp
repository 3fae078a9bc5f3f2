#pragma once

#include <string_view>
#include <vector>

#include "lab/tools/sweep/sweep_plan.hpp"

namespace pvlab {

inline SweepPlan plan_of(std::string_view text,
                         const std::vector<HostCpu>& cpus = {HostCpu{0}, HostCpu{1}}) {
  return plan_sweep(sweep_from_toml(parse_toml(text, "s.toml", sweep_schema)), cpus);
}

}  // namespace pvlab
