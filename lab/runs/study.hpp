// Carrying out a plan.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "lab/experiment/run.hpp"
#include "plan.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

struct Measurement {
  std::string scenario;
  u32 repetition = 0;
  RunResult result;
};

struct Study {
  std::vector<Measurement> runs;  // in the order in which they ran
  bool interrupted = false;
  // What kept a run from starting. The runs before it are still worth reporting.
  std::exception_ptr error;

  [[nodiscard]] ExitStatus exit_status() const;
};

// All but `run` are optional.
struct StudyHooks {
  std::function<RunResult(const Config&, const RunHooks&)> run;
  std::function<bool()> should_stop;
  // Before each run, and some ten times a second during it.
  std::function<void(std::size_t run_index, Nanos since_launch)> progress;
  std::function<void(VmId, std::string_view)> console;
  std::function<void(const Measurement&)> finished;
};

// A lock or guest that fails is a result, so the study goes on.
Study run_study(const StudyPlan& plan, const StudyHooks& hooks);

constexpr bool is_failure(RunStatus status) {
  return status != RunStatus::ok && status != RunStatus::interrupted;
}
std::string name_of(RunStatus status);

}  // namespace pvlab
