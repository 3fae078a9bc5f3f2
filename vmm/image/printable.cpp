#include "printable.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "locks/types.hpp"

namespace pvlab {
namespace {

bool is_harmless(u32 code_point) {
  const auto within = [&](u32 first, u32 last) {
    return code_point >= first && code_point <= last;
  };
  const bool control = code_point < 0x20 || within(0x7f, 0x9f);
  const bool reorders_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  const bool invalid = within(0xd800, 0xdfff) || code_point > 0x10ffff;
  return !control && !reorders_text && !invalid;
}

// In bytes; 0 if `text` does not start with a harmless character.
std::size_t first_character_length(std::string_view text) {
  constexpr std::array<u32, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<u8>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return is_harmless(lead) ? 1 : 0;
  }
  if (length == 1 || length >= least_of_length.size() || length > text.size()) {
    return 0;
  }
  u32 code_point = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<u8>(next)) != 1) {
      return 0;
    }
    code_point = code_point << 6U | (static_cast<u8>(next) & 0x3fU);
  }
  return code_point >= least_of_length[length] && is_harmless(code_point) ? length : 0;
}

}  // namespace

std::string printable(std::string_view untrusted) {
  std::string text;
  while (!untrusted.empty()) {
    if (const std::size_t length = first_character_length(untrusted); length != 0) {
      text += untrusted.substr(0, length);
      untrusted.remove_prefix(length);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<u8>(untrusted.front()));
      untrusted.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace pvlab
