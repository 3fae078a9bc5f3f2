// The one list of workloads, and how one runs with any lock.
#pragma once

#include "duty_cycle.hpp"
#include "entry.hpp"
#include "guest/runtime/text.hpp"
#include "ipi_rounds.hpp"
#include "locks/type_list.hpp"
#include "mixed.hpp"
#include "simple.hpp"

namespace pvlab::guest {

using AllWorkloads = TypeList<Simple, Mixed, Hashed, ReadWrite, Torture, Nested, Unmap, Stress,
                              IpiRounds, Busy, Idle>;

// A preset runs the loop of the workload that it comes from.
template <class Workload>
struct LoopOf : std::type_identity<Workload> {};
template <class Workload>
requires requires { typename Workload::Loop; }
struct LoopOf<Workload> : std::type_identity<typename Workload::Loop> {};

template <class P, class Workload, class... OptionalLock>
void run_workload(const pvlab_boot_info& boot) {
  Lifecycle<typename P::Machine>::boot(boot, [] {
    ExperimentBlock& block = *P::vm_state().experiment;
    const Plan& plan = block.plan;
    block.lock_count = sizeof...(OptionalLock);
    apply_parameters<P, Workload>(plan.workload.values);
    if constexpr (requires { Workload::template set_up<P, OptionalLock...>(); }) {
      Workload::template set_up<P, OptionalLock...>();
    }
    (boot_lock<P, OptionalLock>(plan.lock.values), ...);
  });
  Workload::template run<P, OptionalLock...>();
}

}  // namespace pvlab::guest
