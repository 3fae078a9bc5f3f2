// Where pv-qspinlock's unlock finds the waiter to kick, since the word has no room for it.
// Open addressing: a search starts at the cache line that the lock's address hashes to.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "queued_word.hpp"

namespace pvlab::queued {

template <Platform P, class Node>
class PvHash {
 public:
  struct Slot {
    const LockWord* lock;  // null while the slot is empty
    Node* node;
  };

  static constexpr u32 slots_per_line = cache_line_bytes / sizeof(Slot);

  // Only a queue's head is entered, so one slot for each node never runs out.
  static constexpr u32 size_for(u32 cpus) {
    constexpr u32 one_page = 4096 / sizeof(Slot);
    return std::max(one_page, std::bit_ceil(nodes_per_cpu * cpus));
  }

  static u32 first_slot(const LockWord& word) {
    constexpr u64 golden_ratio = 0x61c8864680b583eb;
    const int bits = std::countr_zero(size_for(P::cpu_count()));
    const auto hash = static_cast<u32>(P::address_of(&word) * golden_ratio >> (64 - bits));
    return hash / slots_per_line * slots_per_line;
  }

  // The caller publishes the entry through the locked byte.
  static Slot& insert(const LockWord& word, Node& node) {
    for (u32 first = first_slot(word), hops = 0;; ++hops) {
      Slot& slot = slot_at(first + hops);
      const LockWord* empty = nullptr;
      // Acquire pairs with the release in erase(): the last user has read its node.
      if (P::compare_exchange(slot.lock, empty, &word, Order::acq_rel)) {
        P::write(slot.node, &node);
        P::count(Event::pv_hash_hops, hops + 1);
        return slot;
      }
    }
  }

  static void erase(Slot& slot) { P::store(slot.lock, nullptr, Order::release); }

  // An empty slot does not end the search: it may have been in use when the entry was made.
  static Node& take(const LockWord& word) {
    const u32 first = first_slot(word);
    for (u32 hops = 0; hops < size_for(P::cpu_count()); ++hops) {
      Slot& slot = slot_at(first + hops);
      if (P::load(slot.lock, Order::relaxed) == &word) {
        Node& node = *P::read(slot.node);
        erase(slot);
        return node;
      }
    }
    __builtin_trap();
  }

 private:
  using Table = std::array<Slot, size_for(P::max_cpus)>;

  static Slot& slot_at(u32 index) {
    return P::template per_vm<Table>()[index & (size_for(P::cpu_count()) - 1)];
  }
};

}  // namespace pvlab::queued
