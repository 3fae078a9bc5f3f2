// Experiments written as on the command line.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "lab/engines/run.hpp"
#include "lab/options/resolve.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

using Values = std::map<std::string, std::string>;

inline Values with(Values values, const Values& defaults) {
  values.insert(defaults.begin(), defaults.end());
  return values;
}

inline Values simulated(Values values) {
  return with(std::move(values),
              {{"engine", "sim"}, {"vcpus", "4"}, {"duration", "4ms"}, {"warm-up", "0"}});
}

inline RunResult run(const Values& values) {
  return run_experiment(resolve({values}, allowed_cpus()).config);
}

inline Figures figures_of_good(const Values& values) {
  const RunResult result = run(values);
  EXPECT_TRUE(result.status == RunStatus::ok) << result.failure;
  return result.total;
}

inline u64 count_of(const Figures& figures, AcquisitionKind kind) {
  return figures.acquisition_kinds.at(static_cast<std::size_t>(kind));
}

inline double ratio(u64 part, u64 whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace pvlab
