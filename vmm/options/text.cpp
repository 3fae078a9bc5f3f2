#include "text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "locks/types.hpp"

namespace pvlab {
namespace {

constexpr std::array<std::string_view, 7> spaces{" ",      "\t",     "\r",    "\n",
                                                 "\u00a0", "\u2009", "\u202f"};

bool continues_character(char byte) { return (static_cast<u8>(byte) & 0xc0U) == 0x80; }

// 0 if no UTF-8 character starts with this byte.
std::size_t character_bytes(char first) {
  const auto byte = static_cast<u8>(first);
  if (byte < 0x80) {
    return 1;
  }
  if (byte < 0xc2 || byte > 0xf4) {
    return 0;
  }
  return byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

// The length of the first character if it is well formed and safe to show, or else 0.
std::size_t safe_character_bytes(std::string_view text) {
  const std::size_t length = character_bytes(text.front());
  if (length == 0 || length > text.size()) {
    return 0;
  }
  u32 code = static_cast<u8>(text.front()) & (length == 1 ? 0x7fU : 0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!continues_character(byte)) {
      return 0;
    }
    code = code << 6U | (static_cast<u8>(byte) & 0x3fU);
  }
  const auto within = [code](u32 first, u32 last) { return code >= first && code <= last; };
  constexpr std::array<u32, 5> least_for_length{0, 0, 0x80, 0x800, 0x10000};
  const bool well_formed = within(least_for_length.at(length), 0x10ffff) && !within(0xd800, 0xdfff);
  const bool controls = code < 0x20 || within(0x7f, 0x9f);
  const bool reorders_text = within(0x202a, 0x202e) || within(0x2066, 0x2069);
  return well_formed && !controls && !reorders_text ? length : 0;
}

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

std::string printable(std::string_view text, LineBreaks breaks) {
  std::string shown;
  while (!text.empty()) {
    const bool kept = breaks == LineBreaks::keep && (text.front() == '\n' || text.front() == '\t');
    const std::size_t length = kept ? 1 : safe_character_bytes(text);
    if (length == 0) {
      shown += fmt::format("\\x{:02x}", static_cast<u8>(text.front()));
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::size_t unfinished_character_bytes(std::string_view text) {
  for (std::size_t tail = 1; tail <= std::min<std::size_t>(text.size(), 3); ++tail) {
    const char byte = text[text.size() - tail];
    if (!continues_character(byte)) {
      return character_bytes(byte) > tail ? tail : 0;
    }
  }
  return 0;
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
