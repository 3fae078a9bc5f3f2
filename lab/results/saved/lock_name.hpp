// Finding the lock that a user means among those of saved results, whose files may be gone.
#pragma once

#include <span>
#include <string>

namespace pvlab {

// A file is also known by the end of its path, since a sweep's paths start at its own folder.
// Throws InputError.
std::string lock_named(const std::string& typed, std::span<const std::string> names);

}  // namespace pvlab
