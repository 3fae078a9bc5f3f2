// One entry of the JSON's `runs`. A row of the CSV is the same entry, flattened.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "vmm/study/study.hpp"

namespace pvlab {

using Json = nlohmann::ordered_json;

// Every run has the same keys: a figure that is absent is null.
Json run_entry(const Measurement& run);

}  // namespace pvlab
