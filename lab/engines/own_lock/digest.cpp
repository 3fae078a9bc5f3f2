#include "digest.hpp"

#include <sha2.h>

#include <array>

namespace pvlab::own {

std::string digest_of(std::string_view bytes) {
  std::array<char, digest_digits + 1> digits{};
  SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digits.data());
  return digits.data();
}

}  // namespace pvlab::own
