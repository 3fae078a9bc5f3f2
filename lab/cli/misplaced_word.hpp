// What the user probably meant by a word that a command does not take.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "command.hpp"

namespace pvlab {

// Throws InputError. `options` are those that were understood, and `others` all the other words.
[[noreturn]] void refuse_word(const Command& command, std::string_view word,
                              const TextOptions& options, std::span<const std::string> others);

// Whether a word in an image's place names no file, and is rather an option's value.
bool is_misplaced_value(const Command& command, std::string_view word);

}  // namespace pvlab
