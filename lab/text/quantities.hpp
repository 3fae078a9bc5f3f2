// Counts, times and sizes as text. The parsers throw InputError. The spellings are exact: they
// parse back to the same value.
#pragma once

#include <string>
#include <string_view>

#include "vmm/support/time.hpp"

namespace pvlab {

enum class Unit : u8 { count, nanoseconds, bytes, tenths_of_nanoseconds };

// Both ends are allowed.
struct Limits {
  Unit unit = Unit::count;
  u64 min = 0;
  u64 max = ~u64{0};

  static constexpr Limits time(Nanos min, Nanos max) {
    return {Unit::nanoseconds, static_cast<u64>(min.count()), static_cast<u64>(max.count())};
  }
};

u64 parse_quantity(std::string_view text, Limits limits);
Nanos parse_time(std::string_view text, Nanos min = 0ns, Nanos max = Nanos::max());

std::string spell_quantity(u64 value, Unit unit);
std::string spell_time(Nanos time);
// Such as "50us to 10s".
std::string spell_limits(Limits limits);

}  // namespace pvlab
