// The CLH queue lock, of Craig and of Magnusson, Landin and Hagersten: first come, first served,
// and each waiter polls the node of the one before it.
//
//     pvlab check --lock examples/clh.hpp
//     pvlab compare --lock examples/clh.hpp,qspinlock
//
// Nodes wander: a holder leaves its node in the queue and takes its predecessor's in exchange. A
// node that has come back could fool try_lock(), so in this variant the tail of an idle lock is
// null, and the lock keeps its extra node in `spare_`.
#pragma once

#include <array>

#include "locks/lock.hpp"

namespace example {

using namespace pvlab;

template <Platform P>
class Clh {
 public:
  static constexpr LockInfo info{"clh", "first come, first served; each polls the node before it",
                                 QueueHead::always};
  // How many CLH locks one CPU can hold or wait for at once. One more traps.
  static constexpr std::size_t max_nesting = 8;

  void lock() {
    Slot& slot = claim_slot();
    // Release publishes the node. Acquire pairs with that, and with the compare-and-swap in
    // unlock().
    Node* predecessor = P::exchange(tail_, P::read(slot.node), Order::acq_rel);
    if (predecessor != nullptr) {
      // Acquire pairs with the store in unlock().
      await<P>(predecessor->is_released, Order::acquire, is_set);
      // A CLH waiter cannot tell that it is next. The head is the one whose turn has just come.
      P::mark_head();
      P::write(predecessor->is_released, 0);
      P::write(spare_, predecessor);
    }
  }

  bool try_lock() {
    Slot& slot = claim_slot();
    Node* idle = nullptr;
    if (P::compare_exchange(tail_, idle, P::read(slot.node), Order::acq_rel)) {
      return true;
    }
    P::write(slot.lock, nullptr);
    return false;
  }

  void unlock() {
    Slot& slot = slot_for(this);
    Node* node = P::read(slot.node);
    Node* last = node;
    if (!P::compare_exchange(tail_, last, nullptr, Order::release)) {
      P::write(slot.node, P::read(spare_));
      P::store(node->is_released, 1, Order::release);
    }
    P::write(slot.lock, nullptr);
  }

 private:
  struct alignas(cache_line_bytes) Node {
    u32 is_released = 0;
  };

  // Private to its CPU, but for `first`, which wanders like any node.
  struct Slot {
    const Clh* lock = nullptr;  // null while the slot is free
    Node* node = &first;
    Node first;
  };

  // A search, not a stack, because locks need not be released in reverse order.
  static Slot& slot_for(const Clh* lock) {
    for (Slot& slot : P::template per_cpu<std::array<Slot, max_nesting>>(P::cpu())) {
      if (P::read(slot.lock) == lock) {
        return slot;
      }
    }
    __builtin_trap();
  }

  // An interrupt between the search and the claim may borrow the slot, but gives it back.
  Slot& claim_slot() {
    Slot& slot = slot_for(nullptr);
    P::write(slot.lock, this);
    return slot;
  }

  Node* tail_ = nullptr;
  Node* spare_ = &first_;  // the holder's
  Node first_;
};

}  // namespace example
