#pragma once

#include "locks/lock.hpp"
#include "meter.hpp"
#include "subject.hpp"

namespace pvlab::guest {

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

template <Lock L>
[[gnu::noinline]] bool try_acquire(L& lock) {
  return lock.try_lock();
}

// A lock without a shared mode takes readers exclusively.
template <Lock L>
void acquire_to_read(L& lock) {
  if constexpr (SharedLock<L>) {
    lock.lock_shared();
  } else {
    acquire(lock);
  }
}

template <Lock L>
bool try_to_read(L& lock) {
  if constexpr (SharedLock<L>) {
    return lock.try_lock_shared();
  } else {
    return try_acquire(lock);
  }
}

template <Lock L>
void release_after_reading(L& lock) {
  if constexpr (SharedLock<L>) {
    lock.unlock_shared();
  } else {
    release(lock);
  }
}

}  // namespace pvlab::guest
