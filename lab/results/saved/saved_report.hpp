// Saved results in the structures that a live report is made from.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "lab/results/report/report.hpp"
#include "results.hpp"

namespace pvlab {

class SavedReport {
 public:
  explicit SavedReport(SavedResults results);
  SavedReport(const SavedReport&) = delete;
  SavedReport& operator=(const SavedReport&) = delete;
  ~SavedReport() = default;

  // It points into this object.
  [[nodiscard]] Report report() const;
  // The measurements of its runs have moved into the report.
  [[nodiscard]] const SavedResults& saved() const { return saved_; }
  [[nodiscard]] const Conditions& conditions_of(const Contender& contender) const;
  void add_warning(const std::string& warning) { saved_.add_warning(warning); }

 private:
  SavedResults saved_;
  Batch batch_;
  std::vector<ScenarioSummary> scenarios_;
  std::map<const RunResult*, const Conditions*> conditions_;
};

}  // namespace pvlab
