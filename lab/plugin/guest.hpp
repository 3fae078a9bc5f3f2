// A guest image with one lock and one workload.
#pragma once

#include "guest/map/actor.hpp"
#include "guest/runtime/entry.cpp"
#include "workload_entry.hpp"

namespace pvlab::own {

using TargetPlatform = guest::BarePlatform;
using Exported = guest::Entry;

template <Lock L>
constexpr Exported export_lock() {
  if constexpr (guest::same_text(actor_name, PVLAB_WORKLOAD)) {
    return &guest::act<TargetPlatform, L>;
  } else {
    return workload_entry<TargetPlatform, L>();
  }
}

}  // namespace pvlab::own

extern "C" {

extern const pvlab::own::Exported pvlab_own_lock;
extern void (*const __init_array_start[])();
extern void (*const __init_array_end[])();

// A guest never gets as far as destructors.
void* __dso_handle = nullptr;
int __cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
}

void guest_main(const pvlab_boot_info& boot) {
  using pvlab::Order;
  using M = pvlab::guest::BareMachine;
  // Unlike a built-in lock's, a user's constructor need not be constexpr.
  static bool claimed = false;
  static bool constructed = false;
  if (!M::exchange(claimed, true, Order::relaxed)) {
    for (const auto* construct = __init_array_start; construct != __init_array_end; ++construct) {
      (*construct)();
    }
    M::store(constructed, true, Order::release);
  }
  while (!M::load(constructed, Order::acquire)) {
    pvlab::cpu_relax();
  }
  pvlab_own_lock(boot);
}
