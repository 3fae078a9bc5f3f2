// The part of pvlab's source that a user's lock is compiled with. The binary carries it, so that
// the two always match and nothing else has to be installed.
#pragma once

#include <span>
#include <string_view>

namespace pvlab::own {

struct ShippedHeader {
  std::string_view path;  // in the source tree
  std::string_view text;
};

// cmake/WriteShippedHeaders.cmake writes the definition.
std::span<const ShippedHeader> shipped_headers();

}  // namespace pvlab::own
