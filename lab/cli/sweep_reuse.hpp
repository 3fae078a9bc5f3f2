// The files that `pvlab sweep --reuse` names.
#pragma once

#include <filesystem>

#include "lab/options/resolve.hpp"
#include "lab/tools/sweep/reuse.hpp"

namespace pvlab {

// Both throw InputError.
void protect_reused_files(const TextOptions& options, const std::filesystem::path& written);
ReusedRuns read_reused_runs(const TextOptions& options, const std::filesystem::path& sweep_file,
                            const SweepPlan& plan, Shard shard);

}  // namespace pvlab
