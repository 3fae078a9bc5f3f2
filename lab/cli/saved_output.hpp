// How sweep and report show saved results.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "destination.hpp"
#include "lab/results/saved/baseline.hpp"

namespace pvlab {

class SavedOutput {
 public:
  // Throws InputError.
  explicit SavedOutput(const TextOptions& options);

  [[nodiscard]] bool is_json() const { return destination_.format() == Destination::Format::json; }
  void tell_conclusion(const SavedReport& stored) const {
    destination_.tell_conclusion(stored.report());
  }
  void write(const SavedReport& stored) const;
  void write_changes(const SavedReport& stored, std::span<const Change> changes,
                     double threshold) const;
  void write_cells(const SavedReport& stored, const std::string& lock) const;

 private:
  Destination destination_;
};

}  // namespace pvlab
