// Sending and receiving IPIs.
#pragma once

#include "racing_sender.hpp"

namespace pvlab::guest::selftest {

inline constexpr u32 pings = 10;

inline void interrupt_spinner() {
  meet();
  for (u32 ping = 1; ping <= pings; ++ping) {
    if (M::cpu() == cpu0) {
      send_counted(cpu1);
    }
    eventually("the spinning vCPU is interrupted", [=] { return deliveries(cpu1).get() >= ping; });
  }
  expect_equal(deliveries(cpu1).get(), pings, "deliveries");
}

inline void masking_defers() {
  if (M::cpu() == cpu0) {
    await_step(1);
    send_counted(cpu1);
    step.set(2);
    return;
  }
  const bool outer = P::mask_interrupts();
  const bool inner = P::mask_interrupts();
  step.set(1);
  await_step(2);
  M::call(PVLAB_CALL_SPIN_EXIT);  // an exit, so that the host has had its chance to deliver
  P::restore_interrupts(inner);
  expect_equal(deliveries().get(), 0, "deliveries while masked");
  P::restore_interrupts(outer);
  expect_equal(deliveries().get(), 1, "deliveries on unmasking");
}

inline void acknowledge_then_swap() {
  const bool was_masked = P::mask_interrupts();
  send_counted(cpu0);
  expect(abi::take_actions<SendAfterSwap>(Ipi<M>::mailbox(cpu0)) != 0, "the first IPI is fetched");
  P::restore_interrupts(was_masked);
  expect_equal(deliveries().get(), 1, "deliveries of an IPI sent just after the swap");
}

// The host counts the calls.
inline void send_to_full_mailbox() {
  constexpr IpiAction last_action{31};
  Ipi<M>::on(last_action, &count_delivery);
  const bool was_masked = P::mask_interrupts();
  send_counted(cpu0);
  send_counted(cpu0);
  Ipi<M>::send(Targets(cpu0), last_action);
  P::restore_interrupts(was_masked);
  expect_equal(deliveries().get(), 2, "deliveries of two actions, one sent twice");
}

// On three vCPUs.
inline void absent_targets() {
  P::mask_interrupts();
  meet();
  if (M::cpu() != cpu0) {
    await_step(1);
    return;
  }
  const auto signalled = [](u64 low, u64 high, u64 base) {
    return M::call(PVLAB_CALL_SEND_IPI, low, high, base);
  };
  const auto pending = [](u32 cpu) { return M::read(Ipi<M>::mailbox(CpuId{cpu}).pending) != 0; };
  constexpr u64 all = ~u64{0};
  expect_equal(signalled(0, 0, 0), 0, "signalled by an empty bitmap");
  expect_equal(signalled(all << 3U, all, 0), 0, "signalled of absent vCPUs");
  for (const u64 base : {u64{3}, u64{1} << 32U, all, all - 64}) {
    expect_equal(signalled(all, all, base), 0, "signalled from an absent base");
  }
  expect(!pending(0) && !pending(1) && !pending(2), "absent ids interrupt nobody");
  expect_equal(signalled(all, all, 2), 1, "signalled of one vCPU and 127 absent ones");
  expect(!pending(0) && !pending(1) && pending(2), "only the named vCPU is interrupted");
  step.set(1);
}

// vCPU 0 sends. It and each target wait exactly once, so the host knows every exit to expect.
template <bool (*IsTarget)(u32)>
void multicast() {
  static Counter arrived;
  const bool was_masked = P::mask_interrupts();
  if (arrived.add() == P::cpu_count()) {
    P::kick(cpu0);
  }
  if (M::cpu() == cpu0) {
    M::call(PVLAB_CALL_WAIT);
    Targets targets;
    for (u32 cpu = 1; cpu < P::cpu_count(); ++cpu) {
      if (IsTarget(cpu)) {
        targets.add(CpuId{cpu});
      }
    }
    Ipi<M>::send(targets, counted);
  } else if (IsTarget(self())) {
    M::call(PVLAB_CALL_WAIT);
    P::restore_interrupts(was_masked);
    expect_equal(deliveries().get(), 1, "deliveries");
  }
}

inline bool everyone(u32 /*cpu*/) { return true; }
// Both ends of both halves of one bitmap, which straddles a multiple of 128.
inline bool scattered(u32 cpu) { return cpu == 100 || cpu == 163 || cpu == 164 || cpu == 227; }

inline void ipi_to_offline() {
  // Yielding, since the two may share a pCPU with an endless slice.
  const auto wait_until = [](const char* event, auto has_happened) {
    eventually(event, [=] {
      P::yield_to(CpuId{1 - self()});
      return has_happened();
    });
  };
  if (M::cpu() == cpu1) {
    step.set(1);
    Lifecycle<M>::go_offline();
    expect_equal(step.get(), 2, "the step at which the offline vCPU ran again");
    expect_equal(deliveries().get(), 1, "deliveries on coming online");
    step.set(3);
    wait_until("a later IPI arrives", [] { return deliveries().get() == 2; });
    return;
  }
  // The device does not tell who is offline. But with an endless slice vCPU 1 runs until it halts.
  wait_until("the other vCPU starts", [] { return step.get() == 1; });
  if (P::has(Feature::ipi)) {
    await_offline(cpu1);
  }
  send_counted(cpu1);
  M::call(PVLAB_CALL_SLEEP, 5 * millisecond);
  expect_equal(deliveries(cpu1).get(), 0, "deliveries while offline");
  step.set(2);
  expect(Lifecycle<M>::bring_online(cpu1), "the vCPU was still offline");
  wait_until("the other vCPU comes online", [] { return step.get() == 3; });
  send_counted(cpu1);
}

inline void ipi_before_handler() {
  M::call(PVLAB_CALL_SET_IPI_HANDLER, 0);
  send_counted(cpu0);
  expect_equal(deliveries().get(), 0, "deliveries without a handler");
  Ipi<M>::enable();
  expect_equal(deliveries().get(), 1, "deliveries once there is a handler");
}

}  // namespace pvlab::guest::selftest
