// Small locks that use what the built-in ones may not. Each is right unless `mistake` says how not.
#pragma once

#include "lab/tools/check/check_machine.hpp"
#include "locks/qspinlock.hpp"
#include "locks/tas.hpp"

namespace pvlab::check {

enum class Mistake : u8 {
  none,
  no_fence_before_halt,
  no_fence_before_kick,
  waits_unmasked,
  trusts_wakeup,
  trusts_hint,
  trusts_deadline,
  kicks_own_node_only,
  needs_kick_feature,
  writer_ignores_readers,
  reader_leaves_relaxed,
  try_lock_waits,
  retries_for_ever,
  traps_when_unlucky,
  uses_a_global,
  clears_flag_after_linking,
  head_ignores_pending,
};
inline Mistake mistake = Mistake::none;

using P = CheckPlatform;

// Test-and-set whose waiters halt. An unlock wakes them all.
class Sleeper {
 public:
  static constexpr LockInfo info{"sleeper", ""};

  void lock() {
    while (!try_lock()) {
      if (!P::spin_until(SpinLimit{1000}, is_zero, watch(word_, Order::relaxed)).met && sleep() &&
          mistake == Mistake::trusts_wakeup) {
        P::exchange(word_, 1, Order::acquire);
        return;
      }
    }
  }

  bool try_lock() { return P::exchange(word_, 1, Order::acquire) == 0; }

  void unlock() {
    P::store(word_, 0, Order::release);
    if (mistake != Mistake::no_fence_before_kick) {
      P::fence();
    }
    if (mistake == Mistake::needs_kick_feature && !P::has(Feature::kick)) {
      return;
    }
    for (u32 id = 0; id < P::cpu_count(); ++id) {
      if (CpuId{id} != P::cpu() && is_worth_waking(CpuId{id}) &&
          P::load(asleep_.at(id), Order::relaxed) != 0) {
        P::store(asleep_.at(id), 0, Order::relaxed);
        P::kick(CpuId{id});
      }
    }
  }

 private:
  static bool is_worth_waking(CpuId cpu) {
    return mistake != Mistake::kicks_own_node_only || P::node_of(cpu) == P::node_of(P::cpu());
  }

  bool sleep() {
    u8& asleep = asleep_.at(number(P::cpu()));
    P::store(asleep, 1, Order::relaxed);
    if (mistake != Mistake::no_fence_before_halt) {
      P::fence();
    }
    if (P::load(word_, Order::relaxed) == 0) {
      return false;
    }
    if (mistake != Mistake::waits_unmasked) {
      P::wait(asleep, 1);
    } else if (P::load(asleep, Order::relaxed) == 1) {
      P::call(PVLAB_CALL_WAIT);
    }
    return true;
  }

  u32 word_ = 0;
  std::array<u8, 4> asleep_{};
};

// The word names the owner, and waiters yield to one that seems preempted.
class Yielder {
 public:
  static constexpr LockInfo info{"yielder", ""};

  void lock() {
    for (u32 owner = 0; !take_from(owner); owner = 0) {
      const SpinLimit limit{.deadline = P::now() + P::ticks_from_ns(1'000'000)};
      const bool timed_out = !P::spin_until(limit, is_zero, watch(word_, Order::relaxed)).met;
      if (timed_out && mistake == Mistake::trusts_deadline && take_from(owner)) {
        return;
      }
      if (timed_out && P::is_preempted(CpuId{owner - 1})) {
        if (mistake == Mistake::trusts_hint && take_from(owner)) {
          return;
        }
        P::yield_to(CpuId{owner - 1});
      }
      if (mistake == Mistake::traps_when_unlucky && P::random() % 4096 == 0) {
        __builtin_trap();
      }
      while (mistake == Mistake::retries_for_ever && owner != 0) {
        P::delay(1);
      }
    }
  }

  bool try_lock() {
    if (mistake == Mistake::try_lock_waits) {
      await<P>(word_, Order::relaxed, is_zero);
    }
    u32 owner = 0;
    return take_from(owner);
  }

  void unlock() {
    static u32 global = 0;
    P::store(mistake == Mistake::uses_a_global ? global : word_, 0, Order::release);
  }

 private:
  bool take_from(u32& owner) {
    return P::compare_exchange(word_, owner, number(P::cpu()) + 1, Order::acquire);
  }

  u32 word_ = 0;
};

// A writer's byte below a count of readers.
class ReadersWriter {
 public:
  static constexpr LockInfo info{"readers-writer", ""};

  void lock() {
    while (!try_lock()) {
      await<P>(word_.whole, Order::relaxed, is_zero);
    }
  }
  bool try_lock() {
    if (mistake == Mistake::writer_ignores_readers) {
      return P::exchange(word_.bytes[0], 1, Order::acquire) == 0;
    }
    u32 idle = 0;
    return P::compare_exchange(word_.whole, idle, 1, Order::acquire);
  }
  void unlock() { P::store(word_.bytes[0], 0, Order::release); }

  void lock_shared() {
    if ((P::fetch_add(word_.whole, reader, Order::acquire) & 1U) != 0) {
      await<P>(word_.bytes[0], Order::acquire, is_zero);
    }
  }
  void unlock_shared() {
    P::fetch_add(word_.whole, -reader,
                 mistake == Mistake::reader_leaves_relaxed ? Order::relaxed : Order::release);
  }

 private:
  static constexpr u32 reader = 0x100;
  LockWord word_;
};

struct SloppyPolicy : queued::PlainPolicy<P> {
  static void wait_until_head(Node& node, Node& predecessor) {
    if (mistake == Mistake::clears_flag_after_linking) {
      P::store(node.is_head, 0, Order::relaxed);
    }
    PlainPolicy::wait_until_head(node, predecessor);
  }

  static u32 wait_as_head(LockWord& word, Node& node) {
    if (mistake != Mistake::head_ignores_pending) {
      return PlainPolicy::wait_as_head(word, node);
    }
    return await<P>(word.whole, Order::acquire,
                    [](u32 value) { return (value & queued::locked_mask) == 0; });
  }
};

struct SloppyQueue : queued::QueuedLock<P, SloppyPolicy> {
  static constexpr LockInfo info{"sloppy-queue", ""};
};

}  // namespace pvlab::check
