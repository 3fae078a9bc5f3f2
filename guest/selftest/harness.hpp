// What the selftest's programs are written with.
#pragma once

#include "guest/runtime/bare_machine.hpp"
#include "guest/runtime/console.hpp"

namespace pvlab::guest::selftest {

using M = BareMachine;
using P = BarePlatform;
using Targets = Ipi<M>::Targets;

inline constexpr u64 millisecond = 1'000'000;
inline constexpr CpuId cpu0{0};
inline constexpr CpuId cpu1{1};

// Set at boot, from the arguments.
inline Ticks patience;
inline u64 stress_rounds;

inline u32 self() { return number(M::cpu()); }
inline const pvlab_boot_info& boot_info() { return *M::vm_state().boot; }

// A word that vCPUs, or a vCPU and its handlers, share.
class Counter {
 public:
  [[nodiscard]] u32 get() const { return M::load(value_, Order::seq_cst); }
  void set(u32 value) { M::store(value_, value, Order::seq_cst); }
  // Returns the new value.
  u32 add(u32 amount = 1) { return M::fetch_add(value_, amount, Order::seq_cst) + amount; }

 private:
  u32 value_ = 0;
};

template <class... Parts>
[[noreturn, gnu::noinline]] void fail(Parts... parts) {
  // Only the first failure is printed, so that its text is whole.
  Ipi<M>::mask();
  if (M::per_vm<Counter>().add() == 1) {
    print("vCPU ", self(), ": ", parts..., "\n");
    pvlab_exit(1);
  }
  for (;;) {
    cpu_relax();
  }
}

inline void expect(bool holds, const char* claim) {
  if (!holds) {
    fail("not true: ", claim);
  }
}

inline void expect_equal(i64 found, i64 expected, const char* what) {
  if (found != expected) {
    fail(what, ": ", found, ", expected ", expected);
  }
}

// Spins, making no exit of its own.
template <class Condition>
void eventually(const char* event, Condition has_happened) {
  const Ticks deadline = M::now() + patience;
  // The clock is read first, so that a preemption cannot come between the last look and failure.
  for (bool late = false; !has_happened(); late = M::now() > deadline) {
    if (late) {
      fail("never happened: ", event);
    }
    cpu_relax();
  }
}

// Steps that vCPUs take in turn.
inline Counter step;
inline void await_step(u32 wanted) {
  eventually("the other vCPU's next step", [=] { return step.get() >= wanted; });
}

// Once this returns, every vCPU has booted. For one use in a program.
inline void meet() {
  static Counter arrived;
  arrived.add();
  eventually("every vCPU boots", [] { return arrived.get() == P::cpu_count(); });
}

// Whether a sleep is ended by something that came before it. Load can only make a sleep longer, so
// a true answer is certain.
inline bool sleep_is_cut_short() {
  const Ticks start = M::now();
  M::call(PVLAB_CALL_SLEEP, 10 * millisecond);
  return M::now() - start < P::ticks_from_ns(9 * millisecond);
}

// Only the host knows, and it tells by not counting the vCPU as signalled.
inline void await_offline(CpuId cpu) {
  eventually("an IPI skips the offline vCPU",
             [=] { return M::call(PVLAB_CALL_SEND_IPI, 1, 0, number(cpu)) == 0; });
}

// An IPI action that counts its deliveries to each vCPU.
inline constexpr IpiAction counted = IpiAction::first_free;
inline Counter& deliveries(CpuId cpu = M::cpu()) { return M::per_cpu<Counter>(cpu); }
inline void count_delivery() {
  expect(P::in_interrupt() && P::interrupts_masked(), "a handler runs masked");
  deliveries().add();
}
inline void send_counted(CpuId target) { Ipi<M>::send(Targets(target), counted); }

}  // namespace pvlab::guest::selftest
