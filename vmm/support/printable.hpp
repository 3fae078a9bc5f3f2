// Showing untrusted text without letting a terminal obey it.
#pragma once

#include <string>
#include <string_view>

namespace pvlab {

enum class LineBreaks : bool { escape, keep };

// Control characters and bytes that are not UTF-8 become \xNN. Tabs go with line breaks.
std::string printable(std::string_view text, LineBreaks breaks = LineBreaks::escape);
// How many bytes at the end begin a UTF-8 character without finishing it.
std::size_t unfinished_character_bytes(std::string_view text);

}  // namespace pvlab
