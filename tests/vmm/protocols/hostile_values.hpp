// Random input for the hypervisor, dense around every limit that it checks.
#pragma once

#include <array>

#include "hypercalls/abi.h"
#include "locks/random.hpp"

namespace pvlab::test {

class HostileValues {
 public:
  // Good addresses fall on a few lines from `first_line`, so that blocks, records and mailboxes
  // overlap, or on the last line of RAM.
  static constexpr u64 line_count = 8;

  HostileValues(Random random, u64 first_line, u64 ram_bytes)
      : random_(random), first_line_(first_line), ram_bytes_(ram_bytes) {}

  u64 below(u64 bound) { return random_.below(bound); }

  u64 good_line() { return below(8) == 0 ? ram_bytes_ - 64 : first_line_ + 64 * below(line_count); }

  u64 call_number() { return below(8) == 0 ? any() : below(2) * 16 + below(6); }

  u64 any() {
    const std::array values{below(8),
                            below(300),
                            good_line(),
                            good_line() + 1,
                            good_line() + 1,
                            good_line() + below(64),
                            ram_bytes_ + 1 + 64 * below(3),
                            ram_bytes_ - 130 + below(260),
                            (u64{1} << below(64)) + below(3) - 1,
                            (u64{1} << 32U) + good_line() + 1,
                            0 - below(200),
                            random_.next()};
    return below(4) == 0 ? values[0] : values[below(values.size())];
  }

  u16 port() {
    constexpr std::array<u16, 4> quiet{PVLAB_PORT_IPI_SEND, PVLAB_PORT_IPI_SEND,
                                       PVLAB_PORT_IPI_STATUS, PVLAB_PORT_IPI_CLEAR};
    constexpr std::array<u16, 4> drastic{PVLAB_PORT_EXIT, PVLAB_PORT_HYPERCALL,
                                         PVLAB_PORT_VCPU_DONE, PVLAB_PORT_PROBE};
    const u64 choice = below(64);
    return choice == 0 ? static_cast<u16>(random_.next())
                       : (choice == 1 ? drastic : quiet)[below(4)];
  }

  u32 port_value() { return static_cast<u32>(below(2) == 0 ? any() : below(8) << 16U | below(40)); }

 private:
  Random random_;
  u64 first_line_;
  u64 ram_bytes_;
};

}  // namespace pvlab::test
