#pragma once

#include <bit>

#include "types.hpp"

namespace pvlab {

// A 32-bit word whose bytes and halves are also accessed on their own, as kernel locks do.
// ISO C++ has no mixed-size atomics; GCC and Clang give them the hardware's meaning.
union LockWord {
  u32 whole = 0;
  u16 halves[2];  // NOLINT(modernize-avoid-c-arrays): punning needs built-in arrays
  u8 bytes[4];    // NOLINT(modernize-avoid-c-arrays)
};

static_assert(std::endian::native == std::endian::little, "bytes[0] must be bits 0-7");

}  // namespace pvlab
