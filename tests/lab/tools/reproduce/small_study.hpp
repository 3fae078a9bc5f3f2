// A study of two points, and runs made up for it.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "lab/tools/reproduce/reproduction.hpp"

namespace pvlab::reproduce {

inline const std::string small_study = R"(title = "small"
options = { duration = "1ms", warm-up = "100us", repeat = 2 }
baseline = { name = "old", options = { lock = "ticket" } }
contender = { name = "new", options = { lock = "mcs" } }
[[model]]
name = "m"
of = "a program"
[model.fitted]
think = { value = "1us", from = "100ns", to = "10us" }  # kept
[[case]]
name = "a"
threads = [1, 2]
baseline = [1, 1.5]
ratio = [1, 4]
)";

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  const std::size_t at = text.find(from);
  if (at == std::string::npos) {
    throw std::logic_error("the study has no " + from);
  }
  return text.replace(at, from.size(), to);
}

using MadeUpRate = std::function<double(const Config&)>;

inline std::vector<Measurement> made_up_runs(const RunPlan& plan, const MadeUpRate& rate) {
  std::vector<Measurement> runs;
  for (const PlannedRun& planned : plan.runs) {
    RunResult result{.config = planned.config, .elapsed = 1s};
    result.total.operations = result.total.acquisitions = static_cast<u64>(rate(planned.config));
    result.total.lock_time = LockTime{.held_running = 1s - planned.config.think * 1000};
    runs.push_back({planned.scenario, planned.repetition, result});
  }
  return runs;
}

inline bool is_baseline(const Config& config) {
  return config.programs[VmId{0}].lock.name == "ticket";
}

}  // namespace pvlab::reproduce
