// A figure as JSON: null if it is absent, an id as its number, and a time in nanoseconds.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "run_entry.hpp"

namespace pvlab {

template <class T>
Json figure(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return number(value);
  } else {
    return value;
  }
}

inline Json figure(Nanos time) { return time.count(); }

template <class T>
Json figure(const std::optional<T>& value) {
  return value ? figure(*value) : Json();
}

template <class Group, class T>
Json figure(const std::optional<Group>& group, T Group::*member) {
  return group ? figure((*group).*member) : Json();
}

}  // namespace pvlab
