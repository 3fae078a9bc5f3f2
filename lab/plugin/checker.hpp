// A shared object for the checker.
#pragma once

#include "lab/tools/check/lock_entry.hpp"

namespace pvlab::own {

using TargetPlatform = check::CheckPlatform;
using Exported = check::LockEntry;

template <Lock L>
constexpr Exported export_lock() {
  return check::entry_for<L>();
}

}  // namespace pvlab::own
