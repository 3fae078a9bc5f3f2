// The queue of `steady`: a bit for each waiting CPU, in a row of a table that all locks share.
// Turns go round the CPUs, node by node. There are no links, so a waiter can be passed or can leave
// at any moment without anybody's help.
#pragma once

#include <array>
#include <bit>
#include <optional>

#include "steady_settings.hpp"

namespace pvlab::steady {

template <Platform P>
class Queue {
 public:
  explicit Queue(const void* lock) : lock_(P::address_of(lock)), row_(row_for(lock_)) {}

  // True if a running waiter for this lock joined earlier, and will see this one when it is the
  // head. Otherwise the head may have missed it. Seq_cst pairs with next_after(): either the head
  // finds the bit, or the waiter's next look at the word finds that head gone. Only the waiters of
  // its own 64 CPUs count, since two that joined at once elsewhere could rely on each other.
  bool join() {
    // Here and not in leave(), where the new head's first atomic would wait for the store.
    P::store(bell_of(P::cpu()), 0, Order::relaxed);
    // A handler that interrupts from here on rings the bell, and that must not be undone.
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    u64& wanted = wanted_by(P::cpu());
    // Left alone if it can be, so that the heads keep their copies of its line.
    if (P::load(wanted, Order::relaxed) != lock_) {
      P::store(wanted, lock_, Order::relaxed);
    }
    u64 others = P::fetch_or(own_bits(), own_bit(), Order::seq_cst) & ~own_bit();
    for (; others != 0; others &= others - 1) {
      const CpuId cpu = first_of(number(P::cpu()) / word_bits, others);
      if (!P::is_preempted(cpu) && wants_this_lock(cpu)) {
        return true;
      }
    }
    return false;
  }

  // For a CPU whose join() found nobody.
  [[nodiscard]] bool has_distant_company() const {
    return words_in_use() > 1 &&
           next_after(P::cpu(), [](CpuId cpu) { return cpu != P::cpu() && !P::is_preempted(cpu); });
  }

  void leave() { P::fetch_and(own_bits(), ~own_bit(), Order::relaxed); }

  // Waiters for other locks of the row count too.
  [[nodiscard]] u32 length() const {
    u32 waiters = 0;
    for (u32 index = 0; index < words_in_use(); ++index) {
      // Not std::popcount, which needs libgcc where the instruction may be missing.
      for (u64 bits = P::load(row_.words[index], Order::relaxed); bits != 0; bits &= bits - 1) {
        ++waiters;
      }
    }
    return waiters;
  }

  enum class Among : bool { all_nodes, same_node };

  // The waiter whose turn follows that of `last`, among those that `can_run`.
  template <class CanRun>
  [[nodiscard]] std::optional<CpuId> next_after(CpuId last, CanRun can_run,
                                                Among among = Among::all_nodes) const {
    std::optional<CpuId> next;
    u32 least_distance = ~u32{0};
    // True once no waiter further on can be nearer.
    const auto search = [&](u32 index, u64 bits) {
      for (; bits != 0; bits &= bits - 1) {
        const CpuId cpu = first_of(index, bits);
        const u32 distance = seat_of(cpu) - seat_of(last) - 1;  // wraps round
        const bool is_among = among == Among::all_nodes || P::node_of(cpu) == P::node_of(last);
        if (is_among && distance <= least_distance && wants_this_lock(cpu) && can_run(cpu)) {
          next = cpu;
          least_distance = distance;
          if (distance < P::max_cpus) {
            return true;
          }
        }
      }
      return false;
    };

    // From `last` upwards and round, since every waiter that is considered may cost a cache miss.
    const u32 first = number(last) / word_bits;
    const u64 above = ~u64{1} << number(last) % word_bits;
    const u64 first_bits = P::load(row_.words[first], Order::seq_cst);
    bool is_final = search(first, first_bits & above);
    for (u32 step = 1; step < words_in_use() && !is_final; ++step) {
      const u32 index = first + step - (first + step < words_in_use() ? 0 : words_in_use());
      is_final = search(index, P::load(row_.words[index], Order::seq_cst));
    }
    if (!is_final) {
      search(first, first_bits & ~above);
    }
    return next;
  }

  // A bell only tells its CPU to look at the word, so it orders nothing and may ring in vain.
  // It carries the time until which turns may stay on that CPU's node.
  static void ring(CpuId cpu, Ticks visit_ends) {
    P::store(bell_of(cpu), visit_ends.count | 1U, Order::relaxed);
  }
  static std::optional<Ticks> await_bell(Ticks deadline) {
    u64 bell = 0;
    P::spin_until(
        SpinLimit{.deadline = deadline},
        [&](u64 value) {
          bell = value;
          return value != 0;
        },
        watch(bell_of(P::cpu()), Order::relaxed));
    return bell != 0 ? std::optional{Ticks{bell}} : std::nullopt;
  }

 private:
  static constexpr u32 word_bits = 64;

  struct alignas(isolation_bytes) Row {
    std::array<u64, (P::max_cpus + word_bits - 1) / word_bits> words;
  };
  struct Table {
    std::array<Row, most_rows> rows;
  };
  struct Bell {
    u64 message;  // 0 until it rings
  };
  // Tells apart the waiters of locks that share a row.
  struct Wanted {
    u64 lock;
  };

  static Row& row_for(u64 lock) {
    return P::template per_vm<Table>().rows[scattered(lock, settings<P>().rows)];
  }
  static u64& bell_of(CpuId cpu) { return P::template per_cpu<Bell>(cpu).message; }
  static u64& wanted_by(CpuId cpu) { return P::template per_cpu<Wanted>(cpu).lock; }
  static u32 words_in_use() { return (P::cpu_count() + word_bits - 1) / word_bits; }
  // The order of turns. Seats on different nodes are over max_cpus apart.
  static u32 seat_of(CpuId cpu) { return number(P::node_of(cpu)) << 16U | number(cpu); }

  static CpuId first_of(u32 index, u64 bits) {
    return CpuId{index * word_bits + static_cast<u32>(std::countr_zero(bits))};
  }

  [[nodiscard]] bool wants_this_lock(CpuId cpu) const {
    return P::load(wanted_by(cpu), Order::relaxed) == lock_;
  }
  u64& own_bits() { return row_.words[number(P::cpu()) / word_bits]; }
  static u64 own_bit() { return u64{1} << number(P::cpu()) % word_bits; }

  u64 lock_;
  Row& row_;
};

}  // namespace pvlab::steady
