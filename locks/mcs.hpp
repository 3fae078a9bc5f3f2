// The queue lock of Mellor-Crummey and Scott (ACM TOCS, 1991): first come, first served, and each
// waiter polls a flag of its own. The holder's node stays in the queue until it unlocks.
#pragma once

#include <array>

#include "lock.hpp"

namespace pvlab {

template <Platform P>
class Mcs {
 public:
  static constexpr LockInfo info{"mcs", "first come, first served; each waiter polls its own node",
                                 QueueHead::always};
  static constexpr std::array counters{EventGroup::mcs};
  // How many MCS locks one CPU can hold or wait for at once. One more traps.
  static constexpr std::size_t max_nesting = 16;

  void lock() {
    Node& node = claim_node();
    // Release publishes the node; acquire pairs with unlock() and with the predecessor's release.
    Node* predecessor = P::exchange(tail_, &node, Order::acq_rel);
    if (predecessor != nullptr) [[unlikely]] {
      wait_behind(*predecessor, node);
    }
  }

  bool try_lock() {
    Node& node = claim_node();
    Node* empty = nullptr;
    if (P::compare_exchange(tail_, empty, &node, Order::acq_rel)) {
      return true;
    }
    P::write(node.lock, nullptr);
    return false;
  }

  void unlock() {
    Node& node = node_for(this);
    Node* last = &node;
    if (P::load(node.next, Order::relaxed) != nullptr ||
        !P::compare_exchange(tail_, last, nullptr, Order::release)) [[unlikely]] {
      pass_on(node);
    }
    P::write(node.lock, nullptr);
  }

 private:
  // A node at rest has no successor and is not granted, so the uncontended path writes neither.
  struct Node {
    Node* next;
    const Mcs* lock;  // private to the node's CPU; null while the node is free
    u32 granted;
  };
  using Nodes = std::array<Node, max_nesting>;

  // A search, not a stack, because locks need not be released in reverse order.
  static Node& node_for(const Mcs* lock) {
    Nodes& nodes = P::template per_cpu<Nodes>(P::cpu());
    if (P::read(nodes[0].lock) == lock) [[likely]] {
      return nodes[0];
    }
    for (Node& node : nodes) {
      if (P::read(node.lock) == lock) {
        return node;
      }
    }
    __builtin_trap();
  }

  // An interrupt between the search and the claim may borrow the node, but gives it back.
  Node& claim_node() {
    Node& node = node_for(nullptr);
    P::write(node.lock, this);
    return node;
  }

  static void wait_behind(Node& predecessor, Node& node) {
    P::store(predecessor.next, &node, Order::release);
    P::count(Event::mcs_wait);
    // Acquire pairs with the release in pass_on().
    await<P>(node.granted, Order::acquire, is_set);
    P::write(node.granted, 0);
    // An MCS waiter cannot tell that it is next. The head is the one that has just been granted.
    P::mark_head();
  }

  static void pass_on(Node& node) {
    // The successor has swapped the tail, but may not have linked itself yet.
    Node* successor = await<P>(node.next, Order::acquire, is_set);
    P::store(successor->granted, 1, Order::release);
    P::write(node.next, nullptr);
    P::count(Event::mcs_handover);
  }

  Node* tail_ = nullptr;
};

}  // namespace pvlab
