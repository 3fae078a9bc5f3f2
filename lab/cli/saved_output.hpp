// How sweep and report show saved results: the usual formats, and one for mail.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "destination.hpp"
#include "lab/results/saved/baseline.hpp"

namespace pvlab {

class SavedOutput {
 public:
  static std::vector<CommandOption> options();

  // Throws InputError.
  explicit SavedOutput(const TextOptions& options);

  [[nodiscard]] bool is_json() const { return destination_.format() == Destination::Format::json; }
  void write(const SavedReport& stored) const;
  void write_changes(const SavedReport& stored, std::span<const Change> changes,
                     double threshold) const;
  void write_cells(const SavedReport& stored, const std::string& lock) const;

 private:
  [[nodiscard]] std::string reference_in(const Report& report) const;

  bool for_mail_;
  std::string reference_;
  Destination destination_;
};

}  // namespace pvlab
