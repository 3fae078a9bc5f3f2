#include "saved_report.hpp"

namespace pvlab {

SavedReport::SavedReport(SavedResults results) : saved_(std::move(results)) {
  batch_.runs.reserve(saved_.runs.size());
  for (SavedRun& run : saved_.runs) {
    conditions_[&batch_.runs.emplace_back(std::move(run.measurement)).result] = &run.conditions;
  }
  scenarios_ = summarise(batch_);
}

Report SavedReport::report() const {
  return {.host = saved_.host,
          .runs = batch_.runs,
          .scenarios = scenarios_,
          .warnings = saved_.warnings,
          .interrupted = saved_.interrupted,
          .title = saved_.title,
          .is_sweep = saved_.sweep.has_value(),
          .version = saved_.version};
}

const Conditions& SavedReport::conditions_of(const Contender& contender) const {
  return *conditions_.at(contender.runs.front());
}

}  // namespace pvlab
