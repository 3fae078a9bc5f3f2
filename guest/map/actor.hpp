// The guest's side of `pvlab map`: each vCPU locks and unlocks when the host says so, through the
// very functions that the workloads call.
#pragma once

#include "cue.hpp"
#include "guest/runtime/text.hpp"
#include "guest/workloads/entry.hpp"
#include "guest/workloads/workload.hpp"

namespace pvlab::guest {

template <SharedLock L>
[[gnu::noinline]] void acquire_shared(L& lock) {
  lock.lock_shared();
}

template <SharedLock L>
[[gnu::noinline]] void release_shared(L& lock) {
  lock.unlock_shared();
}

template <class P, Lock L>
[[noreturn]] void act(const pvlab_boot_info& boot) {
  Lifecycle<typename P::Machine>::boot(
      boot, [] { boot_lock<P, L>(P::vm_state().experiment->plan.lock.values); });

  // Events are counted as in a measured run, so that those instructions are mapped too.
  ExperimentBlock& block = *P::vm_state().experiment;
  Track& track = ExperimentLayout(block.plan.vcpu_count, block.plan.sample_capacity)
                     .track(block, P::cpu(), Context::task);
  track.measuring = 1;
  P::cpu_state().track = &track;

  using Function = void (*)(L&);
  const auto address_of = [](Function function) { return reinterpret_cast<u64>(function); };
  Cue cue{.acquire = address_of(&acquire<L>),
          .release = address_of(&release<L>),
          .random = P::address_of(&P::cpu_state().random)};
  if constexpr (SharedLock<L>) {
    cue.acquire_shared = address_of(&acquire_shared<L>);
    cue.release_shared = address_of(&release_shared<L>);
  }
  for (;;) {
    P::out(PVLAB_PORT_PROBE, static_cast<u32>(P::address_of(&cue)));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    reinterpret_cast<Function>(P::load(cue.next, Order::relaxed))(P::template per_vm<L>());
  }
}

// Null unless the plan is `pvlab map`'s, for one of `Locks`.
template <class P, class Locks>
Entry find_actor(const Plan& plan) {
  Entry entry = nullptr;
  Locks::for_each([&]<class L>() {
    if (same_text(actor_name, plan.workload.name.data()) &&
        same_text(L::info.name, plan.lock.name.data())) {
      entry = &act<P, L>;
    }
  });
  return entry;
}

}  // namespace pvlab::guest
