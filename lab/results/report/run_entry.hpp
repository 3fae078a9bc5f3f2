// One entry of the JSON's `runs`. A row of the CSV is the same entry, flattened.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "host_facts.hpp"
#include "lab/runs/batch.hpp"

namespace pvlab {

using Json = nlohmann::ordered_json;

// Every run has the same keys: a figure that is absent is null.
Json run_entry(const Measurement& run);
// Null unless the VM runs a user's lock.
Json lock_file_entry(const Config& config, VmId vm);

// For other reports too.
Json host_entry(const HostFacts& host);
std::string json_text(const Json& document);
// Of an object, whose inner objects' keys get the outer key as a prefix.
std::string csv_header(const Json& entry);
std::string csv_line(const Json& entry);

}  // namespace pvlab
