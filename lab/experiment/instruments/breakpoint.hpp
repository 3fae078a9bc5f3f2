#pragma once

#include "vmm/image/guest_memory.hpp"

namespace pvlab {

// An int3 that can be put over an instruction's first byte while other vCPUs execute it.
class Breakpoint {
 public:
  // `address` is in RAM.
  Breakpoint(const GuestMemory& memory, GuestAddress address)
      : code_(memory.object<u8>(address)), original_(*code_) {}

  [[nodiscard]] bool is_set() const { return is_set_; }
  void set(bool on) {
    constexpr u8 int3 = 0xcc;
    is_set_ = on;
    __atomic_store_n(code_, on ? int3 : original_, __ATOMIC_RELAXED);
  }

 private:
  u8* code_;
  u8 original_;
  bool is_set_ = false;
};

}  // namespace pvlab
