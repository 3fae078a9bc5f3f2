// Taking users' text apart, and showing it again without letting it act.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vmm/support/printable.hpp"

namespace pvlab {

// Also drops the no-break and thin spaces that come with text pasted from a document.
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
// Each part is trimmed. Empty parts are kept.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

// For a message: printable, in quotes, and cut short if it is very long.
std::string in_quotes(std::string_view text);
// As one word of a shell command.
std::string shell_word(std::string_view text);

}  // namespace pvlab
