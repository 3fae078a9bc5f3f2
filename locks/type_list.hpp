#pragma once

namespace pvlab {

template <class... Types>
struct TypeList {
  // Calls `visit.template operator()<T>()` for each type in turn.
  template <class Visitor>
  static constexpr void for_each(Visitor&& visit) {
    (visit.template operator()<Types>(), ...);
  }
};

}  // namespace pvlab
