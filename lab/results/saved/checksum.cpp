#include "checksum.hpp"

#include <fmt/core.h>

#include <boost/crc.hpp>

namespace pvlab {

std::string checksum(std::string_view bytes) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:0{}x}", crc.checksum(), checksum_digits);
}

}  // namespace pvlab
