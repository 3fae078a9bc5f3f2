#pragma once

#include <sys/mman.h>

#include "vmm/image/guest_memory.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::test {

// Guest RAM, from which any stray 32-bit offset faults. ASan does not watch mapped memory.
class GuardedRam {
 public:
  static constexpr std::size_t bytes = std::size_t{64} << 10U;  // whole pages on every host

  GuardedRam()
      : reserved_(mmap(nullptr, 2 * guard_bytes + bytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (reserved_ == MAP_FAILED || mprotect(start(), bytes, PROT_READ | PROT_WRITE) != 0) {
      throw_host_error("map guarded memory");
    }
  }
  GuardedRam(const GuardedRam&) = delete;
  GuardedRam& operator=(const GuardedRam&) = delete;
  ~GuardedRam() { munmap(reserved_, 2 * guard_bytes + bytes); }

  [[nodiscard]] std::byte* start() const {
    return static_cast<std::byte*>(reserved_) + guard_bytes;
  }
  [[nodiscard]] GuestMemory memory() const { return GuestMemory({start(), bytes}); }

 private:
  static constexpr std::size_t guard_bytes = std::size_t{8} << 30U;

  void* reserved_;
};

}  // namespace pvlab::test
