#include "text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "locks/types.hpp"

namespace pvlab {
namespace {

constexpr std::array<std::string_view, 7> spaces{" ",      "\t",     "\r",    "\n",
                                                 "\u00a0", "\u2009", "\u202f"};

}  // namespace

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      text.remove_prefix(text.starts_with(space) ? space.size() : 0);
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
  }
  return text;
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) {
      return parts;
    }
    text.remove_prefix(end + 1);
  }
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    joined += &part == parts.data() ? "" : separator;
    joined += part;
  }
  return joined;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) {
    return std::string(text);
  }
  // Only $'...' can carry a control byte without containing it.
  const bool needs_escapes = printable(text) != text;
  std::string word = needs_escapes ? "$'" : "'";
  for (const char byte : text) {
    if (needs_escapes && plain.find(byte) == std::string_view::npos) {
      word += fmt::format("\\{:03o}", static_cast<u8>(byte));
    } else if (byte == '\'') {
      word += "'\\''";
    } else {
      word += byte;
    }
  }
  return word + "'";
}

}  // namespace pvlab
