// Linux's paravirtual qspinlock: a waiter that has spun for long halts its vCPU, and an unlock
// kicks it. Unfair only while the queue's head is not spinning: arrivals may then steal the lock.
//
// The pending bit means "the head is spinning, do not steal". The locked byte is 1, or 3 if the
// unlock must find the head in the hash table and kick it.
//
// A node's states:
//
//   running -> halted    in the queue: out of spins, or the predecessor is not running
//   halted  -> running   woken by something else than a kick, or made head just in time
//   halted  -> hashed    made head by the new owner, which leaves the kick to its unlock
//   running -> hashed    as head: out of spins
//   hashed  -> running   as head: each round of spinning
#pragma once

#include <algorithm>

#include "pv_hash.hpp"
#include "queued_lock.hpp"

namespace pvlab {
namespace queued {

inline constexpr u8 locked_slow = 3;

struct PvNode {
  static constexpr u8 running = 0;
  static constexpr u8 halted = 1;
  static constexpr u8 hashed = 2;

  PvNode* next;
  u32 is_head;
  // Atomic from here on: a successor or an unlock may still look at a node that is being reused.
  u32 cpu;
  u32 place_in_cascade;  // counted from 1; 0 unless it has waited early
  u8 state;
};

struct PvSettings {
  enum WaitEarly : u64 { halted, preempted, off };

  u64 spin_threshold = 1U << 15U;
  u64 wait_early = halted;
  u64 check_period = 256;

  static constexpr auto parameters() {
    using Setting = Parameter<PvSettings>;
    return std::array{
        Setting::count("spin-threshold", &PvSettings::spin_threshold, 1, 1U << 30U,
                       "spins before a waiter halts"),
        Setting::choice("wait-early", &PvSettings::wait_early, "halted|preempted|off",
                        "halt at once behind a halted waiter, a preempted one too, or never"),
        Setting::count("check-period", &PvSettings::check_period, 1, 1U << 30U,
                       "spins between two looks at the predecessor")};
  }
};

template <Platform P>
struct PvPolicy : private PlainPolicy<P, PvNode, PvSettings> {
  using Plain = PlainPolicy<P, PvNode, PvSettings>;
  using Node = PvNode;
  using Settings = PvSettings;
  using Hash = PvHash<P, Node>;
  using Plain::settings, Plain::boot, Plain::exchange_tail, Plain::try_leave_empty_queue;

  static bool lock_without_queue(LockWord& /*word*/, u32 /*found*/) { return false; }

  // As in Linux, a steal is not a `lock_slowpath`: wait_as_head() counts that.
  static void count_queueing() {}

  static void prepare(Node& node, u32 tail) {
    P::store(node.cpu, number(tail_cpu(tail)), Order::relaxed);
    P::store(node.place_in_cascade, 0, Order::relaxed);
    P::store(node.state, Node::running, Order::relaxed);
  }

  static bool is_open_to_arrivals(u32 word) { return (word & locked_or_pending) == 0; }

  // Steals for as long as there is a queue whose head is not spinning.
  static bool try_before_queueing(LockWord& word) {
    const auto must_queue = [](u32 value) {
      return (value & tail_mask) == 0 || (value & pending_mask) != 0;
    };
    for (;;) {
      const u32 found = await<P>(word.whole, Order::relaxed, [&](u32 value) {
        return is_open_to_arrivals(value) || must_queue(value);
      });
      u8 unlocked = 0;
      if (is_open_to_arrivals(found) &&
          P::compare_exchange(locked_byte(word), unlocked, locked, Order::acquire)) {
        P::count(Event::pv_lock_stealing);
        return true;
      }
      if (must_queue(found)) {
        return false;
      }
      P::delay(1);
    }
  }

  static void wait_until_head(Node& node, Node& predecessor) {
    for (;;) {
      const SpinEnd end = spin_in_queue(node, predecessor);
      if (end == SpinEnd::is_head) {
        return;
      }
      // Pairs with make_head(): either it finds this node halted, or this finds the flag set.
      P::store(node.state, Node::halted, Order::relaxed);
      P::fence();
      if (P::load(node.is_head, Order::relaxed) == 0) {
        P::count(Event::pv_wait_node);
        if (end != SpinEnd::out_of_spins) {
          count_early_wait(node, predecessor, end);
        }
        P::wait(node.state, Node::halted);
      }
      // A hashed node stays so, which tells wait_as_head() that it is in the table already.
      u8 halted = Node::halted;
      P::compare_exchange(node.state, halted, Node::running, Order::seq_cst);
      if (P::load(node.is_head, Order::relaxed) == 0) {
        P::count(Event::pv_spurious_wakeup);
      }
    }
  }

  // Unlike the plain lock's, this returns with the lock taken.
  static u32 wait_as_head(LockWord& word, Node& node) {
    P::count(Event::lock_slowpath);
    bool was_hashed = P::load(node.state, Order::relaxed) == Node::hashed;
    P::store(node.place_in_cascade, 0, Order::relaxed);
    for (bool has_waited = false;; has_waited = true) {
      P::store(node.state, Node::running, Order::relaxed);
      if (spin_as_head(word) || (!was_hashed && hash_or_lock(word, node))) {
        return P::load(word.whole, Order::relaxed);
      }
      was_hashed = true;
      P::store(node.state, Node::hashed, Order::relaxed);
      P::count(Event::pv_wait_head);
      if (has_waited) {
        P::count(Event::pv_wait_again);
      }
      P::wait(locked_byte(word), locked_slow);
    }
  }

  // A halted successor sleeps on: woken now, it would only spin through the critical section.
  static void make_head(LockWord& word, Node& /*node*/, Node& successor) {
    P::store(successor.is_head, 1, Order::release);
    // A CAS that fails orders nothing by itself.
    if constexpr (HasFenceBeforeUpdate<P>) {
      P::fence_before_update();
    } else {
      P::fence();
    }
    u8 halted = Node::halted;
    if (P::compare_exchange(successor.state, halted, Node::hashed, Order::seq_cst)) {
      // Only this CPU's own unlock will look at either.
      P::store(locked_byte(word), locked_slow, Order::relaxed);
      Hash::insert(word, successor);
      P::count(Event::pv_kick_deferred);
    }
  }

  static void unlock(LockWord& word) {
    u8 expected = locked;
    if (!P::compare_exchange(locked_byte(word), expected, 0, Order::release)) [[unlikely]] {
      unlock_and_kick(word);
    }
  }

 private:
  enum class SpinEnd : u8 { is_head, out_of_spins, predecessor_halted, predecessor_preempted };

  static SpinEnd spin_in_queue(Node& node, Node& predecessor) {
    SpinEnd end = SpinEnd::out_of_spins;
    const auto judge = [&](u32 is_head, u8 state = Node::running, u8 preempted = 0) {
      end = is_head != 0             ? SpinEnd::is_head
            : state != Node::running ? SpinEnd::predecessor_halted
            : preempted != 0         ? SpinEnd::predecessor_preempted
                                     : SpinEnd::out_of_spins;
      return end != SpinEnd::out_of_spins;
    };
    const SpinLimit limit{settings().spin_threshold};
    const auto period = static_cast<u32>(settings().check_period);
    // Acquire pairs with the release in make_head().
    const auto flag = watch(node.is_head, Order::acquire);
    const auto state = watch(predecessor.state, Order::relaxed, period);
    if (settings().wait_early == PvSettings::halted) {
      P::spin_until(limit, judge, flag, state);
    } else if (settings().wait_early == PvSettings::preempted) {
      const CpuId cpu{P::load(predecessor.cpu, Order::relaxed)};
      P::spin_until(limit, judge, flag, state,
                    watch(P::preempted_flag(cpu), Order::relaxed, period));
    } else {
      P::spin_until(limit, judge, flag);
    }
    return end;
  }

  // A cascade is a run of waiters that each waited early behind the one before.
  static void count_early_wait(Node& node, Node& predecessor, SpinEnd cause) {
    const bool follows_a_halt = cause == SpinEnd::predecessor_halted;
    P::count(Event::pv_wait_early);
    P::count(follows_a_halt ? Event::pv_wait_early_halted : Event::pv_wait_early_preempted);
    if (P::load(node.place_in_cascade, Order::relaxed) != 0) {
      return;
    }
    const u32 ahead = follows_a_halt ? P::load(predecessor.place_in_cascade, Order::relaxed) : 0;
    P::store(node.place_in_cascade, ahead + 1, Order::relaxed);
    P::count(Event::pv_cascade_waiters);
    P::count(Event::pv_cascade_longest, ahead + 1);
    if (ahead == 0) {
      P::count(Event::pv_cascades);
    }
  }

  // One round, with stealing barred. True if it took the lock.
  static bool spin_as_head(LockWord& word) {
    P::store(pending_byte(word), 1, Order::relaxed);
    for (u64 left = settings().spin_threshold; left != 0;) {
      const Spun spun =
          P::spin_until(SpinLimit{left}, is_zero, watch(locked_byte(word), Order::relaxed));
      u16 expected = pending;
      // An arrival that read the word before pending was set can still win this.
      if (spun.met &&
          P::compare_exchange(locked_and_pending(word), expected, locked, Order::acquire)) {
        return true;
      }
      if (spun.met) {
        P::delay(1);
      }
      left -= std::min(left, spun.spins + 1);
    }
    P::store(pending_byte(word), 0, Order::relaxed);
    return false;
  }

  // Asks the unlock for a kick. True if the lock had become free, and is now this CPU's.
  static bool hash_or_lock(LockWord& word, Node& node) {
    auto& slot = Hash::insert(word, node);
    // Release publishes the entry to unlock_and_kick(); acquire pairs with an unlock.
    if (P::exchange(locked_byte(word), locked_slow, Order::acq_rel) != 0) {
      return false;
    }
    P::store(locked_byte(word), locked, Order::relaxed);
    Hash::erase(slot);
    P::count(Event::pv_hash_undone);
    return true;
  }

  [[gnu::noinline]] static void unlock_and_kick(LockWord& word) {
    // The failed CAS was relaxed. Acquire pairs with the exchange in hash_or_lock().
    P::load(locked_byte(word), Order::acquire);
    Node& head = Hash::take(word);
    // After this store the lock may be freed. Nodes never are.
    P::store(locked_byte(word), 0, Order::release);
    kick(CpuId{P::load(head.cpu, Order::relaxed)});
  }

  static void kick(CpuId cpu) {
    if constexpr (HasTimedKick<P>) {
      P::count(Event::pv_latency_kick, P::timed_kick(cpu));
    } else {
      P::kick(cpu);
    }
    P::count(Event::pv_kick_unlock);
  }
};

}  // namespace queued

template <Platform P>
class PvQspinlock : public queued::QueuedLock<P, queued::PvPolicy<P>> {
 public:
  static constexpr LockInfo info{"pv-qspinlock",
                                 "qspinlock whose waiters halt and are kicked; arrivals may steal",
                                 QueueHead::always};
  static constexpr std::array counters{EventGroup::queue, EventGroup::paravirt};
};

}  // namespace pvlab
