// After Nicholas Piggin's queued spinlock for powerpc. The word names the owner, so a waiter can
// give its host CPU to whoever holds it up. Arrivals may steal until the head has waited too long.
//
//   bits 19-31  tail: the last waiter's CPU + 1, or 0 for an empty queue
//   bits 17-18  tail: which of that CPU's four nodes (powerpc searches them instead)
//   bit     16  must queue: set by the head, cleared when it takes the lock
//   bit     15  sleepy: this owner has been seen preempted, which lengthens every limit
//   bits  1-14  the owner's CPU
//   bit      0  locked
//
// An unlock stores zero to bits 0-15. Without the host's yield nobody looks for preemption.
#pragma once

#include <algorithm>

#include "queued_word.hpp"

namespace pvlab {
namespace yielding {

inline constexpr u32 locked = 1;
inline constexpr u32 sleepy = 1U << 15U;
inline constexpr u32 must_queue = 1U << 16U;
inline constexpr u32 tail_mask = ~u32{0} << 17U;

constexpr u32 owned_by(CpuId cpu) { return number(cpu) << 1U | locked; }
constexpr CpuId owner_of(u32 word) { return CpuId{(word & (sleepy - 1)) >> 1U}; }
constexpr u32 encode_tail(CpuId cpu, u32 depth) { return (number(cpu) + 1) << 19U | depth << 17U; }
constexpr CpuId tail_cpu(u32 word) { return CpuId{(word >> 19U) - 1}; }
constexpr u32 tail_depth(u32 word) { return word >> 17U & 3U; }

struct Node {
  Node* next;
  u8 is_head;
  u8 owner_preempted;  // passed down the queue, so that only those told so poll the word
};

struct Settings {
  u64 steal_spins = 32;
  u64 remote_steal_spins = 4;
  u64 head_spins = 256;
  u64 sleepy_factor = 256;

  static constexpr auto parameters() {
    using Setting = Parameter<Settings>;
    constexpr u64 most = 1U << 30U;
    return std::array{Setting::count("steal-spins", &Settings::steal_spins, 0, most,
                                     "spins for which an arrival tries to steal"),
                      Setting::count("remote-steal-spins", &Settings::remote_steal_spins, 0, most,
                                     "the same, if the owner is on another node"),
                      Setting::count("head-spins", &Settings::head_spins, 0, most,
                                     "spins before the head forbids stealing"),
                      Setting::count("sleepy-factor", &Settings::sleepy_factor, 1, most,
                                     "multiplies those three once preemption has been seen")};
  }
};

}  // namespace yielding

template <Platform P>
class OwnerYield {
 public:
  static constexpr LockInfo info{"owner-yield",
                                 "powerpc's queued lock: bounded stealing; yields to the preempted",
                                 QueueHead::always};
  static constexpr std::array counters{EventGroup::queue, EventGroup::owner_yield};
  using Settings = yielding::Settings;

  void lock() {
    if (!try_lock()) [[unlikely]] {
      lock_slow();
    }
  }

  // Passes a queue, unless its head has forbidden that.
  bool try_lock() {
    u32 found = 0;
    return P::compare_exchange(word_.whole, found, yielding::owned_by(P::cpu()), Order::acquire) ||
           steal(found);
  }

  void unlock() { P::store(word_.halves[0], 0, Order::release); }

 private:
  using Node = yielding::Node;
  using Nodes = queued::CpuNodes<Node>;
  static_assert(P::max_cpus < 1U << 13U, "the tail has 13 bits for a CPU");

  // How long one waiter has spun on the word.
  struct Patience {
    u64 spins = 0;
    bool is_sleepy = false;

    [[nodiscard]] u64 left_of(u64 limit) const {
      const u64 scaled = is_sleepy ? limit * settings().sleepy_factor : limit;
      return scaled - std::min(scaled, spins);
    }
  };

  struct NeverPreempted {
    u8 flag;
  };

  static const Settings& settings() { return P::template per_vm<Settings>(); }
  static bool is_locked(u32 word) { return (word & yielding::locked) != 0; }
  static bool is_open(u32 word) { return (word & ~yielding::tail_mask) == 0; }

  static const u8& preempted_flag(CpuId cpu) {
    return P::has(Feature::yield) ? P::preempted_flag(cpu)
                                  : P::template per_vm<NeverPreempted>().flag;
  }
  static bool is_preempted(CpuId cpu) { return P::load(preempted_flag(cpu), Order::relaxed) != 0; }

  // Acquire, here and in take_as_head(), pairs with the release in unlock().
  bool steal(u32 found) {
    while (is_open(found)) {
      if (P::compare_exchange(word_.whole, found, found | yielding::owned_by(P::cpu()),
                              Order::acquire)) {
        P::count(Event::yield_lock_stealing);
        return true;
      }
    }
    return false;
  }

  [[gnu::noinline]] void lock_slow() {
    if (spin_to_steal()) {
      return;
    }
    P::count(Event::lock_slowpath);
    auto& own = P::template per_cpu<Nodes>(P::cpu());
    // The depth goes up before the node is written, or an interrupt would take the same node.
    const u32 depth = P::read(own.depth);
    P::write(own.depth, depth + 1);
    if (depth < queued::nodes_per_cpu) {
      queued::count_nesting<P>(depth);
      queue(own.nodes[depth], yielding::encode_tail(P::cpu(), depth));
    } else {
      P::count(Event::lock_no_node);
      while (!steal(await<P>(word_.whole, Order::relaxed, is_open))) {
      }
    }
    P::write(own.depth, depth);
  }

  bool spin_to_steal() {
    for (Patience patience; settings().steal_spins != 0;) {
      const u32 found = P::load(word_.whole, Order::relaxed);
      if ((found & yielding::must_queue) != 0) {
        break;
      }
      u64 limit = settings().steal_spins;
      if (is_locked(found)) {
        if (P::node_of(yielding::owner_of(found)) != P::node_of(P::cpu())) {
          limit = std::min(limit, settings().remote_steal_spins);
        }
        patience.is_sleepy |= (found & yielding::sleepy) != 0;
        if (spin_on_owner(found, patience.left_of(limit), patience)) {
          yield_to_owner(found);
        }
      } else if (steal(found)) {
        return true;
      } else {
        ++patience.spins;
      }
      if (patience.left_of(limit) == 0) {
        break;
      }
    }
    return false;
  }

  // Until the word changes, the spins are used up, or the owner is preempted. True for the last.
  bool spin_on_owner(u32 found, u64 most_spins, Patience& patience) {
    bool owner_preempted = false;
    const Spun spun = P::spin_until(
        SpinLimit{most_spins},
        [&](u32 word, u8 preempted) {
          owner_preempted = word == found && preempted != 0;
          return word != found || owner_preempted;
        },
        watch(word_.whole, Order::relaxed),
        watch(preempted_flag(yielding::owner_of(found)), Order::relaxed));
    patience.spins += std::max<u64>(spun.spins, 1);
    patience.is_sleepy |= owner_preempted;
    return owner_preempted;
  }

  void yield_to_owner(u32 found) {
    const u32 marked = found | yielding::sleepy;
    if (found != marked && P::compare_exchange(word_.whole, found, marked, Order::relaxed)) {
      P::count(Event::yield_sleepy);
    }
    if (P::load(word_.whole, Order::relaxed) == marked) {
      P::count(Event::yield_to_owner);
      P::yield_to(yielding::owner_of(marked));
    }
  }

  void queue(Node& node, u32 tail) {
    P::write(node.next, nullptr);
    P::write(node.is_head, 0);
    P::write(node.owner_preempted, 0);

    // The tail shares its half of the word with a flag. Release publishes this node, and acquire
    // the previous one.
    u32 found = P::load(word_.whole, Order::relaxed);
    while (!P::compare_exchange(word_.whole, found, (found & ~yielding::tail_mask) | tail,
                                Order::acq_rel)) {
    }
    if ((found & yielding::tail_mask) != 0) {
      const CpuId cpu = yielding::tail_cpu(found);
      Node& predecessor = P::template per_cpu<Nodes>(cpu).nodes[yielding::tail_depth(found)];
      P::store(predecessor.next, &node, Order::release);
      // As on powerpc, the successor's node is not prefetched: its owner is polling it.
      wait_until_head(node, cpu);
    }
    P::mark_head();

    if (take_as_head(node, tail) != tail) {
      P::store(await<P>(node.next, Order::acquire, is_set)->is_head, 1, Order::release);
    }
  }

  void wait_until_head(Node& node, CpuId predecessor) {
    for (;;) {
      bool is_head = false;
      P::spin_until(
          SpinLimit{},
          [&](u8 head, u8 owner_preempted, u8 predecessor_preempted) {
            is_head = head != 0;
            return (head | owner_preempted | predecessor_preempted) != 0;
          },
          // Acquire pairs with the release in queue().
          watch(node.is_head, Order::acquire), watch(node.owner_preempted, Order::relaxed),
          watch(preempted_flag(predecessor), Order::relaxed));
      if (is_head) {
        return;
      }
      const u32 found = P::load(word_.whole, Order::relaxed);
      if (is_locked(found) && is_preempted(yielding::owner_of(found))) {
        tell_successor(node);
        yield_to_owner(found);
        continue;
      }
      P::store(node.owner_preempted, 0, Order::relaxed);
      if (is_preempted(predecessor) && P::load(node.is_head, Order::relaxed) == 0) {
        P::count(Event::yield_to_predecessor);
        P::yield_to(predecessor);
      }
    }
  }

  static void tell_successor(Node& node) {
    Node* successor = P::load(node.next, Order::acquire);
    if (successor != nullptr && P::load(successor->owner_preempted, Order::relaxed) == 0) {
      P::store(successor->owner_preempted, 1, Order::relaxed);
    }
  }

  // Returns the tail at the moment when it took the lock.
  u32 take_as_head(Node& node, u32 own_tail) {
    for (Patience patience;;) {
      u32 found = P::load(word_.whole, Order::relaxed);
      if (!is_locked(found)) {
        const u32 tail = found & yielding::tail_mask;
        const u32 taken = (tail == own_tail ? 0 : tail) | yielding::owned_by(P::cpu());
        if (P::compare_exchange(word_.whole, found, taken, Order::acquire)) {
          return tail;
        }
        continue;
      }
      patience.is_sleepy |= (found & yielding::sleepy) != 0;
      const bool has_forbidden = (found & yielding::must_queue) != 0;
      const u64 spins =
          has_forbidden ? SpinLimit::unlimited : patience.left_of(settings().head_spins);
      if (spin_on_owner(found, spins, patience)) {
        tell_successor(node);
        yield_to_owner(found);
      }
      if (!has_forbidden && patience.left_of(settings().head_spins) == 0) {
        P::fetch_or(word_.whole, yielding::must_queue, Order::relaxed);
        P::count(Event::yield_must_queue);
      }
    }
  }

  LockWord word_;
};

}  // namespace pvlab
