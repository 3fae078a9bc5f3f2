#pragma once

#include <array>

#include "types.hpp"

namespace pvlab {

// What locks count. The names are Linux's wherever Linux has such a counter.
#define PVLAB_LOCK_EVENTS(EVENT) \
  EVENT(lock_pending)            \
  EVENT(lock_slowpath)           \
  EVENT(lock_use_node2)          \
  EVENT(lock_use_node3)          \
  EVENT(lock_use_node4)          \
  EVENT(lock_no_node)

#define PVLAB_ENUMERATOR(name) name,
enum class Event : u8 { PVLAB_LOCK_EVENTS(PVLAB_ENUMERATOR) };
#undef PVLAB_ENUMERATOR

#define PVLAB_NAME(name) #name,
inline constexpr std::array event_names{PVLAB_LOCK_EVENTS(PVLAB_NAME)};
#undef PVLAB_NAME

inline constexpr std::size_t event_count = event_names.size();

}  // namespace pvlab
