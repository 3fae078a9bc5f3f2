// Every workload with every built-in lock: the entry through which an engine starts one.
#pragma once

#include "list.hpp"
#include "locks/all.hpp"

namespace pvlab::guest {

// Null if the plan names no such workload or lock.
template <class P, class Locks = AllLocks<P>>
Entry find_entry(const Plan& plan) {
  Entry entry = nullptr;
  AllWorkloads::for_each([&]<class Workload>() {
    if (!same_text(Workload::info.name, plan.workload.name.data())) {
      return;
    }
    if constexpr (Workload::info.subject == Subject::lock) {
      Locks::for_each([&]<class L>() {
        if (same_text(L::info.name, plan.lock.name.data())) {
          entry = &run_workload<P, typename LoopOf<Workload>::type, L>;
        }
      });
    } else {
      entry = &run_workload<P, Workload>;
    }
  });
  return entry;
}

}  // namespace pvlab::guest
