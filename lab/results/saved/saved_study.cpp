#include "saved_study.hpp"

namespace pvlab {

SavedStudy::SavedStudy(SavedResults results) : saved_(std::move(results)) {
  study_.runs.reserve(saved_.runs.size());
  for (SavedRun& run : saved_.runs) {
    conditions_[&study_.runs.emplace_back(std::move(run.measurement)).result] = &run.conditions;
  }
  scenarios_ = summarise(study_);
}

Report SavedStudy::report() const {
  return {.host = saved_.host,
          .runs = study_.runs,
          .scenarios = scenarios_,
          .warnings = saved_.warnings,
          .interrupted = saved_.interrupted,
          .title = saved_.title,
          .is_sweep = saved_.sweep.has_value()};
}

const Conditions& SavedStudy::conditions_of(const Contender& contender) const {
  return *conditions_.at(contender.runs.front());
}

}  // namespace pvlab
