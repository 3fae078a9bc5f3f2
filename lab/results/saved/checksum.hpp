#pragma once

#include <string>
#include <string_view>

namespace pvlab {

inline constexpr std::size_t checksum_digits = 16;

// CRC-64/XZ in hexadecimal. Saved files hold these, so it must never change.
std::string checksum(std::string_view bytes);

}  // namespace pvlab
