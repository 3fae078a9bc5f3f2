#include <vector>

#include "lock_entry.hpp"
#include "locks/all.hpp"

namespace pvlab::check {

std::span<const LockEntry> built_in_locks() {
  static const std::vector<LockEntry> locks = [] {
    std::vector<LockEntry> entries;
    AllLocks<CheckPlatform>::for_each([&]<class L>() { entries.push_back(entry_for<L>()); });
    return entries;
  }();
  return locks;
}

}  // namespace pvlab::check
