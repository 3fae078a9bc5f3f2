#pragma once

#include <string>
#include <string_view>

namespace pvlab::own {

inline constexpr std::size_t digest_digits = 64;

// SHA-256, as sha256sum prints it.
std::string digest_of(std::string_view bytes);

}  // namespace pvlab::own
