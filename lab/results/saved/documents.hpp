// Writing results that outlive the process: a sweep's records, and saved runs as JSON or CSV. Keys
// that this pvlab does not know pass through unchanged.
#pragma once

#include <span>
#include <string>

#include "baseline.hpp"
#include "saved_report.hpp"

namespace pvlab {

// These three give JSON on one line.
std::string sweep_head(const SavedResults& sweep);
std::string sweep_entry(const Measurement& run, u64 sweep_index);
std::string json_string(const std::string& text);

std::string render_saved_json(const SavedReport& stored, std::span<const Change> changes = {});
std::string render_saved_csv(const SavedReport& stored);
std::string render_changes_csv(std::span<const Change> changes);

}  // namespace pvlab
