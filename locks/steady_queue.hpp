// The queue of `steady`: a bitmap with a bit for each waiting CPU. The lock's address selects it
// from the rows of a hash table that all locks share. As with an MCS node, each waiter spins on a
// wake-up flag of its own. But there are no links, so a waiter can be skipped, or can leave, at any
// moment and without anybody's help.
#pragma once

#include <array>
#include <bit>
#include <optional>

#include "steady_settings.hpp"

namespace pvlab::steady {

enum class Among : u8 { all, same_node, other_cpus };

template <Platform P>
class Queue {
 public:
  explicit Queue(const void* lock) : lock_(P::address_of(lock)), row_(row_for(lock_)) {}

  // Sets this CPU's bit, and returns the other bits of the same 64-bit word.
  u64 join() {
    // Cleared here and not in leave(), where the new head's first CAS would wait for the store.
    P::store(wake_flag_of(P::cpu()), 0, Order::relaxed);
    // An interrupt handler may set the flag from here on, and that must not be undone.
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    u64& wanted = wanted_by(P::cpu());
    // Left alone if it can be, so that the heads keep their copies of its cache line.
    if (P::load(wanted, Order::relaxed) != lock_) {
      P::store(wanted, lock_, Order::relaxed);
    }
    // Seq_cst pairs with next_after(): either the head finds this bit, or this CPU's next load of
    // the lock word finds that head gone.
    return P::fetch_or(own_bits(), own_bit(), Order::seq_cst) & ~own_bit();
  }

  // Whether the bits from join() include a running waiter for this lock. It joined earlier, so it
  // will see this CPU's bit when it is the head. Other words do not count: two CPUs that joined
  // different words at once could each rely on the other.
  [[nodiscard]] bool has_running_waiter_in(u64 earlier) const {
    for (; earlier != 0; earlier &= earlier - 1) {
      const CpuId cpu = first_of(number(P::cpu()) / word_bits, earlier);
      if (!P::is_preempted(cpu) && wants_this_lock(cpu)) {
        return true;
      }
    }
    return false;
  }

  // Searches the whole bitmap, if that has more than one word. Only a hint, for the reason above.
  [[nodiscard]] bool has_running_waiter_elsewhere() const {
    return words_in_use() > 1 && next_after(P::cpu(), Among::other_cpus).cpu.has_value();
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

  struct Next {
    std::optional<CpuId> cpu;
    u32 skipped = 0;  // preempted waiters that the search passed
  };

  // The running waiter that follows `last` in round-robin order.
  [[nodiscard]] Next next_after(CpuId last, Among among = Among::all) const {
    Next next;
    u32 least_distance = ~u32{0};
    // A waiter after `last` on the same node ends the search, since none further on can be nearer.
    const auto is_final = [&] { return least_distance < P::max_cpus; };
    const auto search = [&](u32 index, u64 bits) {
      for (; bits != 0 && !is_final(); bits &= bits - 1) {
        const CpuId cpu = first_of(index, bits);
        const u32 distance = position_of(cpu) - position_of(last) - 1;  // wraps round
        if ((among == Among::same_node && P::node_of(cpu) != P::node_of(last)) ||
            distance > least_distance || !wants_this_lock(cpu) ||
            (among == Among::other_cpus && cpu == last)) {
          continue;
        }
        if (P::is_preempted(cpu)) {
          ++next.skipped;
        } else {
          next.cpu = cpu;
          least_distance = distance;
        }
      }
    };

    // From `last` upwards and round, since every waiter that is considered may cost a cache miss.
    const u32 first = number(last) / word_bits;
    const u64 above = ~u64{1} << number(last) % word_bits;
    const u64 first_bits = P::load(row_.words[first], Order::seq_cst);
    search(first, first_bits & above);
    for (u32 step = 1; step < words_in_use() && !is_final(); ++step) {
      const u32 index = first + step - (first + step < words_in_use() ? 0 : words_in_use());
      search(index, P::load(row_.words[index], Order::seq_cst));
    }
    search(first, first_bits & ~above);
    return next;
  }

  // A wake-up only tells its CPU to read the lock word, so it orders nothing and may be spurious.
  // It carries the end of the NUMA batch (steady_visit.hpp), made odd so that it is never 0.
  static void wake(CpuId cpu, Ticks batch_end) {
    P::store(wake_flag_of(cpu), batch_end.count | 1U, Order::relaxed);
  }
  // Returns what the wake-up carried, or nothing at the deadline.
  static std::optional<Ticks> wait_for_wake_up(Ticks deadline) {
    u64 flag = 0;
    P::spin_until(
        SpinLimit{.deadline = deadline},
        [&](u64 value) {
          flag = value;
          return value != 0;
        },
        watch(wake_flag_of(P::cpu()), Order::relaxed));
    return flag != 0 ? std::optional{Ticks{flag}} : std::nullopt;
  }

 private:
  static constexpr u32 word_bits = 64;

  struct alignas(isolation_bytes) Row {
    std::array<u64, (P::max_cpus + word_bits - 1) / word_bits> words;
  };
  struct Table {
    std::array<Row, most_rows> rows;
  };
  struct WakeFlag {
    u64 value;  // 0 until the wake-up
  };
  // Tells apart the waiters of locks that share a row.
  struct Wanted {
    u64 lock;
  };

  static Row& row_for(u64 lock) {
    return P::template per_vm<Table>().rows[hash_below(lock, settings<P>().rows)];
  }
  static u64& wake_flag_of(CpuId cpu) { return P::template per_cpu<WakeFlag>(cpu).value; }
  static u64& wanted_by(CpuId cpu) { return P::template per_cpu<Wanted>(cpu).lock; }
  static u32 words_in_use() { return (P::cpu_count() + word_bits - 1) / word_bits; }
  // The round-robin order: by NUMA node, then by CPU. Nodes are over max_cpus apart.
  static u32 position_of(CpuId cpu) { return number(P::node_of(cpu)) << 16U | number(cpu); }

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
