// Linux's queued spinlock. The steps that its variants change are the hooks of a policy.
//
// An arrival that finds the word zero sets locked. One that finds only locked sets pending, waits
// on the word without a node, and then trades pending for locked. All others put their MCS node in
// the tail and queue. The head waits until locked and pending are both clear and sets locked; it
// then clears the tail if that is its own, or else makes its successor head.
//
// Only the head of the queue and the pending waiter poll the word. A node is free again as soon as
// the lock is taken, so unlocking needs none.
#pragma once

#include "queued_word.hpp"

namespace pvlab::queued {

struct PlainNode {
  PlainNode* next;
  u32 is_head;
};

struct PlainSettings {
  enum TailExchange : u64 { half_word, whole_word };

  u64 pending_loops = 512;
  u64 tail_exchange = half_word;

  template <class Settings = PlainSettings>
  static constexpr auto parameters() {
    return std::array{
        Parameter<Settings>::count("pending-loops", &Settings::pending_loops, 0, 1U << 30U,
                                   "rereads of a word whose pending waiter is taking over"),
        Parameter<Settings>::choice("tail-exchange", &Settings::tail_exchange, "half|loop",
                                    "one 16-bit exchange, or RISC-V's loop on the whole word")};
  }
};

// The hooks, in the order of their use. Above each is what it stands for in Linux's qspinlock, its
// paravirt variant, or the CNA patch.
template <class Policy>
concept QueuePolicy = requires(LockWord& word, u32 value, typename Policy::Node& node) {
  typename Policy::Settings;
  // native_pv_lock_init(), __pv_init_lock_hash()
  Policy::boot();
  // virt_spin_lock(), and the pending path of queued_spin_lock_slowpath()
  { Policy::lock_without_queue(word, value) } -> std::convertible_to<bool>;
  // lockevent_inc(lock_slowpath)
  Policy::count_queueing();
  // pv_init_node(), cna_init_node()
  Policy::prepare(node, value);
  // queued_spin_trylock(), pv_hybrid_queued_unfair_trylock()
  { Policy::try_before_queueing(word) } -> std::convertible_to<bool>;
  // The test of the word with which those two begin
  { Policy::is_open_to_arrivals(value) } -> std::convertible_to<bool>;
  // xchg_tail()
  { Policy::exchange_tail(word, value) } -> std::convertible_to<u32>;
  // pv_wait_node(), arch_mcs_spin_lock_contended()
  Policy::wait_until_head(node, node);
  // pv_wait_head_or_lock(), cna_wait_head_or_lock(), and the head's atomic_cond_read_acquire()
  { Policy::wait_as_head(word, node) } -> std::convertible_to<u32>;
  // The CNA patch's try_clear_tail(), cna_try_clear_tail()
  { Policy::try_leave_empty_queue(word, value, node) } -> std::convertible_to<bool>;
  // arch_mcs_spin_unlock_contended(), pv_kick_node(), cna_lock_handoff()
  Policy::make_head(word, node, node);
  // queued_spin_unlock(), __pv_queued_spin_unlock()
  Policy::unlock(word);
};

// The hooks of the plain lock. A variant derives from this privately, defines the hooks that it
// replaces, and lists those that it keeps in a using-declaration. A misspelt hook then leaves the
// real one private, and QueuePolicy fails. With a public base, the default would hide the mistake.
template <Platform P, class NodeType = PlainNode, class SettingsType = PlainSettings>
struct PlainPolicy {
  using Node = NodeType;
  using Settings = SettingsType;

  static const Settings& settings() { return P::template per_vm<Settings>(); }
  static void boot() {}

  static bool try_lock(LockWord& word) {
    u32 found = P::load(word.whole, Order::relaxed);
    return found == 0 && P::compare_exchange(word.whole, found, locked, Order::acquire);
  }

  // The pending path. True if it took the lock.
  static bool lock_without_queue(LockWord& word, u32 found) {
    if (found == pending) {
      const auto handed_over = [&](u32 value) { return (found = value) != pending; };
      P::spin_until(SpinLimit{settings().pending_loops}, handed_over,
                    watch(word.whole, Order::relaxed));
    }
    if ((found & ~locked_mask) != 0) {
      return false;
    }
    // Acquire, in this and on the wait below, pairs with the release in unlock().
    found = set_pending(word);
    if ((found & ~locked_mask) != 0) {
      if ((found & pending_mask) == 0) {
        P::store(pending_byte(word), 0, Order::relaxed);
      }
      return false;
    }
    if ((found & locked_mask) != 0) {
      await<P>(locked_byte(word), Order::acquire, is_zero);
    }
    P::store(locked_and_pending(word), locked, Order::relaxed);
    P::count(Event::lock_pending);
    return true;
  }

  // Returns the word, with the pending bit as it was before. On x86 a fetch_or() is a loop that
  // other CPUs can set back without limit, so there the rest of the word is read afterwards.
  static u32 set_pending(LockWord& word) {
    if constexpr (HasBitTestAndSet<P>) {
      const u32 earlier = P::test_and_set_bit(word.whole, pending_bit) ? pending : 0;
      return (P::load(word.whole, Order::acquire) & ~pending_mask) | earlier;
    } else {
      return P::fetch_or(word.whole, pending, Order::acquire);
    }
  }

  static void count_queueing() { P::count(Event::lock_slowpath); }
  static void prepare(Node& /*node*/, u32 /*tail*/) {}

  // The last attempt before joining the queue, and the words on which it can succeed.
  static bool try_before_queueing(LockWord& word) { return try_lock(word); }
  static bool is_open_to_arrivals(u32 word) { return word == 0; }

  // Returns the previous tail. Release publishes this node, and acquire the previous one.
  static u32 exchange_tail(LockWord& word, u32 tail) {
    if constexpr (std::derived_from<Settings, PlainSettings>) {
      if (settings().tail_exchange == PlainSettings::whole_word) {
        return exchange_tail_by_loop(word, tail);
      }
    }
    return u32{P::exchange(tail_half(word), static_cast<u16>(tail >> 16U), Order::acq_rel)} << 16U;
  }

  // RISC-V's base atomics have no 16-bit exchange. Any write to the word sets this loop back, an
  // unlock included, so it can starve.
  static u32 exchange_tail_by_loop(LockWord& word, u32 tail) {
    u32 found = P::load(word.whole, Order::relaxed);
    while (!P::compare_exchange(word.whole, found, (found & locked_or_pending) | tail,
                                Order::acq_rel)) {
      P::count(Event::lock_tail_retry);
    }
    return found & tail_mask;
  }

  [[gnu::always_inline]] static void wait_until_head(Node& node, Node& /*predecessor*/) {
    // Acquire pairs with the release in make_head().
    await<P>(node.is_head, Order::acquire, is_set);
  }

  // Returns the word once the lock is the head's to take.
  [[gnu::always_inline]] static u32 wait_as_head(LockWord& word, Node& /*node*/) {
    return await<P>(word.whole, Order::acquire,
                    [](u32 value) { return (value & locked_or_pending) == 0; });
  }

  // Takes the lock as the only waiter. Fails if someone queues or passes with the pending bit.
  static bool try_leave_empty_queue(LockWord& word, u32 found, Node& /*node*/) {
    return P::compare_exchange(word.whole, found, locked, Order::relaxed);
  }

  static void make_head(LockWord& /*word*/, Node& /*node*/, Node& successor) {
    P::store(successor.is_head, 1, Order::release);
  }

  static void unlock(LockWord& word) { P::store(locked_byte(word), 0, Order::release); }
};

template <Platform P, QueuePolicy Policy>
class QueuedLock {
 public:
  using Settings = typename Policy::Settings;

  static void boot() { Policy::boot(); }

  void lock() { lock_word(word_); }
  bool try_lock() { return PlainPolicy<P>::try_lock(word_); }
  void unlock() { unlock_word(word_); }

  // For a lock that keeps the word itself.
  static void lock_word(LockWord& word) {
    u32 found = 0;
    if (!P::compare_exchange(word.whole, found, locked, Order::acquire)) [[unlikely]] {
      lock_slow(word, found);
    }
  }
  static void unlock_word(LockWord& word) { Policy::unlock(word); }

  // Public for `auto`, which chooses among the slow paths.
  [[gnu::noinline]] static void lock_slow(LockWord& word, u32 found) {
    if (Policy::lock_without_queue(word, found)) {
      return;
    }
    Policy::count_queueing();
    const CpuId cpu = P::cpu();
    auto& own = P::template per_cpu<CpuNodes<Node>>(cpu);
    // The depth goes up before the node is written, or an interrupt would take the same node.
    const u32 depth = P::read(own.depth);
    P::write(own.depth, depth + 1);
    if (depth < nodes_per_cpu) {
      count_nesting<P>(depth);
      queue(word, own.nodes[depth], encode_tail(cpu, depth));
    } else {
      lock_without_node(word);
    }
    P::write(own.depth, depth);
  }

 private:
  using Node = typename Policy::Node;

  static void lock_without_node(LockWord& word) {
    P::count(Event::lock_no_node);
    while (!Policy::try_before_queueing(word)) {
      await<P>(word.whole, Order::relaxed, Policy::is_open_to_arrivals);
    }
  }

  [[gnu::always_inline]] static void queue(LockWord& word, Node& node, u32 tail) {
    P::write(node.is_head, 0);
    P::write(node.next, nullptr);
    Policy::prepare(node, tail);
    if (Policy::try_before_queueing(word)) {
      return;
    }

    Node* successor = nullptr;
    const u32 previous_tail = Policy::exchange_tail(word, tail);
    if (previous_tail != 0) {
      Node& predecessor = node_at<P, Node>(previous_tail);
      P::store(predecessor.next, &node, Order::release);
      Policy::wait_until_head(node, predecessor);
      // Fetched now, while the lock is still busy, rather than inside the critical section.
      successor = P::load(node.next, Order::acquire);
      P::prefetch_for_write(successor);
    }
    P::mark_head();

    const u32 found = Policy::wait_as_head(word, node);
    if ((found & tail_mask) == tail && Policy::try_leave_empty_queue(word, found, node)) {
      return;
    }
    // With a tail in the word nobody else can take the lock, so a store is enough.
    P::store(locked_byte(word), locked, Order::relaxed);
    if (successor == nullptr) {
      successor = await<P>(node.next, Order::acquire, is_set);
    }
    Policy::make_head(word, node, *successor);
  }

  LockWord word_;
};

}  // namespace pvlab::queued
