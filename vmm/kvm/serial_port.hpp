// A UART that is always ready, and ignores its set-up.
#pragma once

#include <algorithm>

#include "hypercalls/abi.h"
#include "vcpu.hpp"

namespace pvlab::kvm {

constexpr bool is_serial_port(u16 port) {
  constexpr u16 delay_port = 0x80;  // written by PC code that only wants to pause
  constexpr u16 serial_port_count = 8;
  return static_cast<u16>(port - PVLAB_PORT_CONSOLE) < serial_port_count || port == delay_port;
}

// For an exit by such a port. False, doing nothing, if it brings text for the console.
inline bool answer_unless_text(const Vcpu& vcpu) {
  constexpr std::byte transmitter_empty{0x60};
  const auto& io = vcpu.state().io;
  if (io.direction == KVM_EXIT_IO_OUT) {
    return io.port != PVLAB_PORT_CONSOLE;
  }
  std::ranges::fill(vcpu.io_data(),
                    io.port == PVLAB_PORT_CONSOLE_STATUS ? transmitter_empty : std::byte{0});
  return true;
}

}  // namespace pvlab::kvm
