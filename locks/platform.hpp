// Everything a lock or workload may touch. docs/writing-a-lock.md describes each member.
//
// A Platform is a set of static functions, so it costs nothing on hardware. Because a lock shares
// memory and spins only through it, the same lock runs in a guest, on threads and in a model.
#pragma once

#include <concepts>

#include "events.hpp"
#include "spin.hpp"
#include "types.hpp"

namespace pvlab {

template <class P, class Word>
concept AtomicsOn = requires(Word& word, Word value, Order order) {
  { P::load(word, order) } -> std::same_as<Word>;
  P::store(word, value, order);
  { P::exchange(word, value, order) } -> std::same_as<Word>;
  { P::compare_exchange(word, value, value, order) } -> std::same_as<bool>;
  { P::fetch_add(word, value, order) } -> std::same_as<Word>;
  { P::fetch_or(word, value, order) } -> std::same_as<Word>;
  { P::fetch_and(word, value, order) } -> std::same_as<Word>;
};

template <class P>
concept SharedMemory = AtomicsOn<P, u8> && AtomicsOn<P, u16> && AtomicsOn<P, u32> &&
    AtomicsOn<P, u64> && requires(u32& data, CpuId cpu) {
  P::fence();
  P::prefetch_for_write(&data);  // a hint; null is allowed
  // Plain data: some lock or atomic must order every access to it.
  { P::read(data) } -> std::same_as<u32>;
  P::write(data, u32{});
  // One object of each type, value-initialised and on cache lines of its own.
  { P::template per_cpu<u32>(cpu) } -> std::same_as<u32&>;
  { P::template per_vm<u32>() } -> std::same_as<u32&>;
  // The same in every run, unlike a pointer: what to hash.
  { P::address_of(&data) } -> std::same_as<u64>;
};

template <class P>
concept Processor = requires(CpuId cpu, u64 amount, bool masked) {
  { P::max_cpus } -> std::convertible_to<u32>;
  { P::cpu() } -> std::same_as<CpuId>;
  { P::cpu_count() } -> std::same_as<u32>;
  { P::node_of(cpu) } -> std::same_as<NodeId>;
  { P::in_interrupt() } -> std::same_as<bool>;
  { P::interrupts_masked() } -> std::same_as<bool>;
  { P::mask_interrupts() } -> std::same_as<bool>;
  P::restore_interrupts(masked);
  { P::now() } -> std::same_as<Ticks>;
  { P::ticks_from_ns(amount) } -> std::same_as<Ticks>;
  { P::random() } -> std::same_as<u64>;
  P::work(amount);
  P::delay(amount);
};

template <class P>
concept Waiting = requires(const u8& byte, CpuId cpu, bool (*done)(u8), Event event) {
  // `done` must depend on the watched values alone: a model calls it only when one has changed.
  { P::spin_until(SpinLimit{}, done, watch(byte, Order::acquire)) } -> std::same_as<Spun>;
  // Halts unless `byte` differs from the value. May return early.
  P::wait(byte, u8{});
  P::sleep(u64{});  // halts for so many nanoseconds; may return early too
  P::kick(cpu);
  P::yield_to(cpu);
  { P::is_preempted(cpu) } -> std::same_as<bool>;
  { P::preempted_flag(cpu) } -> std::same_as<const u8&>;
  { P::has(Feature::hypervisor) } -> std::same_as<bool>;
  P::count(event, u64{});
  P::mark_head();
};

template <class P>
concept Platform = SharedMemory<P> && Processor<P> && Waiting<P>;

// What a Platform may have besides. A lock must work without each of these.

// Only for hardware with x86's total store order, on which its users may rely.
template <class P>
concept HasBitTestAndSet = requires(u32& word) {
  { P::test_and_set_bit(word, u32{}) } -> std::same_as<bool>;
};

// Orders earlier stores before the atomic update that follows, more cheaply than fence().
template <class P>
concept HasFenceBeforeUpdate = requires {
  P::fence_before_update();
};

// As kick(), and returns the nanoseconds that it took.
template <class P>
concept HasTimedKick = requires(CpuId cpu) {
  { P::timed_kick(cpu) } -> std::same_as<u64>;
};

// Spins without limit until `done(word)`, and returns that value of the word.
template <class P, class Word, class Done>
[[gnu::always_inline]] inline Word await(const Word& word, Order order, Done done,
                                         const char* file = __builtin_FILE(),
                                         u32 line = __builtin_LINE()) {
  Word last{};
  P::spin_until(
      SpinLimit{},
      [&](Word value) {
        last = value;
        return done(value);
      },
      watch(word, order, 1, file, line));
  return last;
}

inline constexpr auto is_zero = [](auto value) { return value == decltype(value){}; };
inline constexpr auto is_set = [](auto value) { return value != decltype(value){}; };

}  // namespace pvlab
