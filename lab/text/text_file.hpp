// Text files as editors save them. Both functions throw InputError.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pvlab {

// Only a regular file: it may be read more than once, and a rerun command must find it again.
std::string read_small_file(const std::filesystem::path& path, std::size_t most_bytes);

// From UTF-8, UTF-16 with a byte order mark or Windows-1252, to UTF-8 without a mark. Line ends
// become LF, and no-break spaces plain ones.
std::string decoded_text(std::string_view bytes);

}  // namespace pvlab
