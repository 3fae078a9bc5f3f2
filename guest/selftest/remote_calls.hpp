// Calling a function on other vCPUs.
#pragma once

#include "harness.hpp"

namespace pvlab::guest::selftest {

inline void add_to_deliveries(u64 amount) {
  expect(P::in_interrupt(), "a remote call runs in interrupt context");
  deliveries().add(static_cast<u32>(amount));
}

inline Targets all_vcpus() {
  Targets all;
  for (u32 cpu = 0; cpu < P::cpu_count(); ++cpu) {
    all.add(CpuId{cpu});
  }
  return all;
}

inline void remote_call_waits() {
  const bool was_masked = M::cpu() != cpu0 && P::mask_interrupts();
  meet();
  if (M::cpu() == cpu0) {
    RemoteCall<M>::on(all_vcpus(), &add_to_deliveries, 7, Completion::wait);
    all_vcpus().for_each([](CpuId cpu) {
      expect_equal(deliveries(cpu).get(), 7, "a target's sum when the call returned");
    });
    return;
  }
  // Slow to answer, so that a caller who does not wait is found out.
  const Ticks until = M::now() + P::ticks_from_ns(20 * millisecond);
  eventually("the call is signalled",
             [=] { return M::read(Ipi<M>::mailbox(M::cpu()).pending) != 0 && M::now() > until; });
  P::restore_interrupts(was_masked);
}

inline void remote_call_does_not_wait() {
  if (M::cpu() == cpu0) {
    await_step(1);
    RemoteCall<M>::on(Targets(cpu1), &add_to_deliveries, 1, Completion::do_not_wait);
    step.set(2);
    // This one must not overwrite the first, which is still to run.
    RemoteCall<M>::on(Targets(cpu1), &add_to_deliveries, 10, Completion::do_not_wait);
    return;
  }
  const bool was_masked = P::mask_interrupts();
  step.set(1);
  eventually("the caller goes on while its target is masked", [] { return step.get() == 2; });
  M::call(PVLAB_CALL_SPIN_EXIT);
  P::restore_interrupts(was_masked);
  eventually("both calls run, each with its argument", [] { return deliveries().get() == 11; });
}

// vCPU 1 is offline and vCPU 2 has finished.
inline void remote_call_skips_the_absent() {
  if (M::cpu() == cpu1) {
    Lifecycle<M>::go_offline();
    expect_equal(deliveries().get(), 0, "calls run on a vCPU that was offline");
  } else if (M::cpu() == cpu0) {
    await_offline(cpu1);
    await_offline(CpuId{2});
    RemoteCall<M>::on(all_vcpus(), &add_to_deliveries, 1, Completion::wait);
    expect_equal(deliveries().get(), 1, "calls run on the caller");
    Lifecycle<M>::bring_online(cpu1);
  }
}

}  // namespace pvlab::guest::selftest
