#pragma once

#include <cstddef>
#include <span>

#include "locks/types.hpp"

namespace pvlab {

// A hypercall block's address has 32 bits, and a PC keeps the last GiB of those for devices.
inline constexpr u64 largest_memory_bytes = u64{3} << 30U;

enum class GuestAddress : u64 {};

constexpr u64 number(GuestAddress address) { return static_cast<u64>(address); }
constexpr GuestAddress operator+(GuestAddress address, u64 bytes) {
  return GuestAddress{number(address) + bytes};
}

// A VM's RAM, and the only way from an address that a guest chose to host memory. It does not own
// the bytes.
class GuestMemory {
 public:
  GuestMemory() = default;
  explicit GuestMemory(std::span<std::byte> ram) : ram_(ram) {}

  [[nodiscard]] u64 size() const { return ram_.size(); }

  // Empty unless all of the range is RAM.
  [[nodiscard]] std::span<std::byte> bytes(GuestAddress address, u64 count) const {
    if (number(address) > size() || count > size() - number(address)) {
      return {};
    }
    return ram_.subspan(number(address), count);
  }

  // Null if the object would be misaligned or not wholly in RAM.
  template <class T>
  [[nodiscard]] T* object(GuestAddress address) const {
    const std::span<std::byte> range = bytes(address, sizeof(T));
    return range.empty() || number(address) % alignof(T) != 0 ? nullptr
                                                              : reinterpret_cast<T*>(range.data());
  }

 private:
  std::span<std::byte> ram_;
};

}  // namespace pvlab
