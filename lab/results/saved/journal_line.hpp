// A journal is JSON Lines: {"pvlab_journal":1,"crc64":"...","KIND":VALUE}. The checksum covers the
// rest of the line after its comma, so a line that was torn or damaged is known as such.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pvlab {

inline constexpr std::string_view journal_mark = R"({"pvlab_journal":)";

// With its newline. `value` is JSON on one line.
std::string journal_line(std::string_view kind, std::string_view value);
// Takes a line without its end. Throws InputError for one in a newer format.
bool is_intact(std::string_view line);

std::filesystem::path journal_of(const std::filesystem::path& results);

}  // namespace pvlab
