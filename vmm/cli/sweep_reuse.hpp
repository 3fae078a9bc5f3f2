// The files that `pvlab sweep --reuse` names.
#pragma once

#include <filesystem>

#include "vmm/options/resolve.hpp"
#include "vmm/sweep/reuse.hpp"

namespace pvlab {

// Both throw InputError.
void protect_reused_files(const TextOptions& options, const std::filesystem::path& written);
ReusedRuns read_reused_runs(const TextOptions& options, const std::filesystem::path& sweep_file,
                            const SweepPlan& plan, Shard shard);

}  // namespace pvlab
