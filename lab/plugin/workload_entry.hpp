// pvlab compiles one of this folder's headers, then the user's file, then a line that defines
// `pvlab_own_lock` as export_lock<TheLock<TargetPlatform>>().
#pragma once

#include "guest/workloads/list.hpp"

namespace pvlab::own {

// Only the workload that the command needs is compiled.
template <Platform P, Lock L>
constexpr guest::Entry workload_entry() {
  guest::Entry entry = nullptr;
  guest::AllWorkloads::for_each([&]<class Workload>() {
    if constexpr (guest::same_text(Workload::info.name, PVLAB_WORKLOAD)) {
      entry = &guest::run_workload<P, typename guest::LoopOf<Workload>::type, L>;
    }
  });
  return entry;
}

}  // namespace pvlab::own
