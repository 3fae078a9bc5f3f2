// Keeps a command from overwriting what it reads. Files are known by their inodes, so that no link
// or spelling hides one, and it does not matter whether the input or the output is noted first.
#pragma once

#include <filesystem>
#include <string>

namespace pvlab {

// Both throw InputError for a file that is now both. `option` is the one that named the output.
void note_input(const std::filesystem::path& path);
void note_output(const std::filesystem::path& path, const std::string& option);
// For an input that the command is meant to rewrite.
void forget_input(const std::filesystem::path& path);

}  // namespace pvlab
