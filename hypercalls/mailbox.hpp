// The PV IPI mailbox: the message travels through memory, and the host only rings the bell.
#pragma once

#include "abi.h"
#include "order.hpp"

namespace pvlab::abi {

// Sender. True if the host must be told; otherwise an interrupt is already on its way, and its
// handler will find this action too.
template <class Memory>
[[nodiscard]] bool post_action(pvlab_mailbox& mailbox, uint32_t action_bits) {
  return Memory::fetch_or(mailbox.actions, action_bits, OrderOf<Memory>::seq_cst) == 0;
}

// Host.
template <class Memory>
void raise_interrupt(pvlab_mailbox& mailbox) {
  Memory::store(mailbox.pending, uint8_t{1}, OrderOf<Memory>::seq_cst);
}

// Receiver. The acknowledgement comes first: made after the swap, it could wipe out the interrupt
// of a sender who found the word empty, and nobody would send another.
template <class Memory>
[[nodiscard]] uint32_t take_actions(pvlab_mailbox& mailbox) {
  Memory::store(mailbox.pending, uint8_t{0}, OrderOf<Memory>::relaxed);
  return Memory::exchange(mailbox.actions, uint32_t{0}, OrderOf<Memory>::seq_cst);
}

}  // namespace pvlab::abi
