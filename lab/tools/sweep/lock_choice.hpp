// Locks from the command line, in place of a sweep file's or beside them.
#pragma once

#include <filesystem>

#include "lab/options/resolve.hpp"
#include "sweep_file.hpp"

namespace pvlab {

// Applies --lock and then --add-lock to every group. Their paths are rewritten to start at the
// file's `folder`, as its own do. Throws InputError.
void choose_locks(SweepFile& file, const std::filesystem::path& folder, const TextOptions& options);

}  // namespace pvlab
