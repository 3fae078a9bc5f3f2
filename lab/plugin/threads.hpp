// A shared object for the native engine. It has a Machine of its own, so that the lock reaches its
// storage as directly as a built-in one does.
#pragma once

#include "lab/engines/native/thread_machine.cpp"
#include "vmm/support/threads.cpp"
#include "workload_entry.hpp"

namespace pvlab::own {

using TargetPlatform = native::ThreadPlatform;
using Exported = native::ThreadProgram;

template <Lock L>
constexpr Exported export_lock() {
  return {workload_entry<TargetPlatform, L>()};
}

}  // namespace pvlab::own
