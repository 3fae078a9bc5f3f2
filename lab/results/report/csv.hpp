#pragma once

#include <map>
#include <string>
#include <vector>

#include "run_entry.hpp"

namespace pvlab {

// Rows that need not have the same keys, as runs from different releases do not.
class CsvTable {
 public:
  // An object, whose inner objects' keys get the outer key as a prefix.
  void add_row(const Json& entry);
  void add_run(Json entry, const RunResult& run);
  [[nodiscard]] std::string render() const;

 private:
  std::vector<std::string> header_;
  std::map<std::string, std::size_t> columns_;
  std::vector<std::pair<std::string, std::size_t>> rows_;  // each with its number of cells
};

}  // namespace pvlab
