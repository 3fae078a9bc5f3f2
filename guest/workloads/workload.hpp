#pragma once

#include "locks/lock.hpp"
#include "meter.hpp"

namespace pvlab::guest {

// What a workload measures, which decides how it is reported.
enum class Subject : u8 { lock, ipi, steal };

struct WorkloadInfo {
  const char* name;
  const char* summary;
  Subject subject;
  u32 min_vcpus = 1;
};

// Out of line, like a kernel's spin_lock(), so that a lock's code has symbols of its own.
template <Lock L>
[[gnu::noinline, gnu::aligned(64)]] void acquire(L& lock) {
  lock.lock();
}

template <Lock L>
[[gnu::noinline, gnu::aligned(64)]] void release(L& lock) {
  lock.unlock();
}

}  // namespace pvlab::guest
