#include "study.hpp"

#include <array>

namespace pvlab {

ExitStatus Study::exit_status() const {
  if (interrupted) {
    return ExitStatus::interrupted;
  }
  const bool failed = std::any_of(runs.begin(), runs.end(), [](const Measurement& run) {
    return is_failure(run.result.status);
  });
  return failed ? ExitStatus::guest_failed : ExitStatus::success;
}

Study run_study(const StudyPlan& plan, const StudyHooks& hooks) {
  Study study;
  for (const PlannedRun& planned : plan.runs) {
    const auto should_stop = [&](Nanos since_launch) {
      if (hooks.progress) {
        hooks.progress(study.runs.size(), since_launch);
      }
      study.interrupted = study.interrupted || (hooks.should_stop && hooks.should_stop());
      return study.interrupted;
    };
    if (study.interrupted || should_stop(0ns)) {
      break;
    }
    try {
      study.runs.push_back({planned.scenario, planned.repetition,
                            hooks.run(planned.config, {hooks.console, should_stop})});
    } catch (const std::exception&) {
      study.error = std::current_exception();
      break;
    }
    if (hooks.finished) {
      hooks.finished(study.runs.back());
    }
  }
  return study;
}

std::string name_of(RunStatus status) {
  constexpr std::array names{"ok", "violation", "hang", "crash", "failed", "interrupted"};
  static_assert(names.size() == static_cast<std::size_t>(RunStatus::interrupted) + 1);
  return names.at(static_cast<std::size_t>(status));
}

}  // namespace pvlab
