// A lock with its type erased. This is all that is compiled for each lock.
#pragma once

#include <span>

#include "check_machine.hpp"
#include "locks/lock.hpp"

namespace pvlab::check {

// One for the task, and one for each level of interrupt: more than a CPU has queue nodes.
inline constexpr u32 lock_instances = 5;

struct LockEntry {
  const char* name;
  ParameterValues defaults;
  void (*boot)(const ParameterValues& values);
  Word (*instance)(u32 index);
  void (*lock)(u32 index);
  bool (*try_lock)(u32 index);
  void (*unlock)(u32 index);
  // Null where the lock has none.
  void (*lock_shared)(u32 index) = nullptr;
  bool (*try_lock_shared)(u32 index) = nullptr;
  void (*unlock_shared)(u32 index) = nullptr;
  std::span<const EventGroup> counters;
};

template <Lock L>
L& lock_instance(u32 index) {
  return model().arena->per_vm<std::array<L, lock_instances>>().at(index);
}

// `L` is a lock on CheckPlatform.
template <Lock L>
constexpr LockEntry entry_for() {
  LockEntry entry{.name = L::info.name,
                  .defaults = {},
                  .boot = boot_lock<CheckPlatform, L>,
                  .instance = [](u32 i) { return CheckMachine::word_of(lock_instance<L>(i)); },
                  .lock = [](u32 i) { lock_instance<L>(i).lock(); },
                  .try_lock = [](u32 i) { return lock_instance<L>(i).try_lock(); },
                  .unlock = [](u32 i) { lock_instance<L>(i).unlock(); }};
  if constexpr (Tunable<L>) {
    const typename L::Settings defaults{};
    std::size_t next = 0;
    for (const auto& parameter : L::Settings::parameters()) {
      entry.defaults.at(next++) = defaults.*parameter.member;
    }
  }
  if constexpr (requires(L lock) { lock.lock_shared(); }) {
    entry.lock_shared = [](u32 i) { lock_instance<L>(i).lock_shared(); };
    entry.unlock_shared = [](u32 i) { lock_instance<L>(i).unlock_shared(); };
  }
  if constexpr (requires(L lock) { lock.try_lock_shared(); }) {
    entry.try_lock_shared = [](u32 i) { return lock_instance<L>(i).try_lock_shared(); };
  }
  if constexpr (requires { std::span<const EventGroup>(L::counters); }) {
    entry.counters = L::counters;
  }
  return entry;
}

std::span<const LockEntry> built_in_locks();

}  // namespace pvlab::check
