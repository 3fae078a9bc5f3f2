// What a lock is put through.
#pragma once

#include "lock_entry.hpp"
#include "search.hpp"

namespace pvlab::check {

Subject lock_subject(const LockEntry& lock, const ParameterValues& values);

}  // namespace pvlab::check
