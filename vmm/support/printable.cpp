#include "printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "locks/types.hpp"

namespace pvlab {
namespace {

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
  const bool reorders_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return well_formed && !controls && !reorders_text ? length : 0;
}

}  // namespace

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

}  // namespace pvlab
