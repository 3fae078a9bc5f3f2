// Wait, kick and directed yield. A wake-up that is lost leaves every vCPU waiting, which the host
// reports at once.
#pragma once

#include "harness.hpp"

namespace pvlab::guest::selftest {

inline void wait() { expect_equal(M::call(PVLAB_CALL_WAIT), 0, "a wait's result"); }
inline void kick(CpuId cpu) {
  expect_equal(M::call(PVLAB_CALL_KICK, number(cpu)), 0, "a kick's result");
}

// vCPU 1 wakes vCPU 0, which is waiting by then unless the host is very slow.
template <void (*Wake)(CpuId)>
void woken_while_waiting() {
  if (M::cpu() == cpu0) {
    step.set(1);
    wait();
    expect(step.get() == 2, "a wait lasts until its wake-up");
    return;
  }
  await_step(1);
  M::call(PVLAB_CALL_SLEEP, 10 * millisecond);
  step.set(2);
  Wake(cpu0);
}

template <void (*Wake)(CpuId)>
void woken_before_waiting() {
  if (M::cpu() == cpu0) {
    step.set(1);
    await_step(2);
    wait();
    return;
  }
  await_step(1);
  Wake(cpu0);
  step.set(2);
}

template <void (*Program)()>
void masked() {
  P::mask_interrupts();
  Program();
}

template <void (*Program)()>
void without_handler() {
  M::call(PVLAB_CALL_SET_IPI_HANDLER, 0);
  Program();
}

// The host expects this to hang in the second wait.
inline void two_kicks_two_waits() {
  if (M::cpu() == cpu1) {
    kick(cpu0);
    kick(cpu0);
    step.set(1);
    return;
  }
  await_step(1);
  wait();
  print("the first wait returned");
  wait();
  fail("the second wait returned too");
}

// On one pCPU with an endless slice, so that only yields change who runs.
inline void yield_relay() {
  static Counter hops;
  static Counter named;
  for (;;) {
    if (hops.get() != 0) {
      expect_equal(self(), named.get(), "the vCPU that ran after a yield");
    }
    if (hops.add() == 50) {
      pvlab_exit(0);
    }
    named.set((self() + 1 + static_cast<u32>(P::random() % (P::cpu_count() - 1))) % P::cpu_count());
    expect_equal(M::call(PVLAB_CALL_YIELD_TO, named.get()), 0, "a yield's result");
  }
}

// The host's report must name these two.
[[gnu::noinline, gnu::flatten]] inline void place_of_wait() { M::call(PVLAB_CALL_WAIT); }
[[gnu::noinline, gnu::flatten]] inline void place_of_offline() { M::call(PVLAB_CALL_OFFLINE); }

inline void nobody_left_to_wake() {
  if (M::cpu() == cpu0) {
    place_of_wait();
  } else if (M::cpu() == cpu1) {
    place_of_offline();
  }
}

}  // namespace pvlab::guest::selftest
