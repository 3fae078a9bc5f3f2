#pragma once

#include <concepts>

#include "parameter.hpp"
#include "platform.hpp"
#include "queue_head.hpp"

namespace pvlab {

struct LockInfo {
  const char* name;
  const char* summary;
  QueueHead head = QueueHead::never;
};

// A lock starts unlocked. It may add a `Settings` type (parameter.hpp) and a static `boot()`,
// which runs once in each VM before the lock is used.
template <class L>
concept Lock = std::default_initializable<L> && requires(L lock) {
  { L::info } -> std::convertible_to<LockInfo>;
  lock.lock();
  { lock.try_lock() } -> std::same_as<bool>;
  lock.unlock();
};

// A lock that several readers can hold at once.
template <class L>
concept SharedLock = Lock<L> && requires(L lock) {
  lock.lock_shared();
  { lock.try_lock_shared() } -> std::same_as<bool>;
  lock.unlock_shared();
};

template <class P, Lock L>
void boot_lock(const ParameterValues& values) {
  apply_parameters<P, L>(values);
  if constexpr (requires { L::boot(); }) {
    L::boot();
  }
}

}  // namespace pvlab
