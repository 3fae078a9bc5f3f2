#include "quantities.hpp"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <span>

#include "text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

using Wide = __uint128_t;

struct Suffix {
  u64 factor;
  std::string_view name;
  std::string_view other_names;  // in lower case, separated by '|'
};

constexpr std::array<Suffix, 1> count_suffixes{{{1, "", ""}}};
constexpr std::array<Suffix, 6> time_suffixes{{
    {1, "ns", "nsec"},
    // The micro sign, the Greek letter mu, and the capital of both.
    {1'000, "us", "usec|\u00b5s|\u03bcs|\u039cs"},
    {1'000'000, "ms", "msec"},
    {1'000'000'000, "s", "sec"},
    {60'000'000'000, "min", "mins"},
    {3'600'000'000'000, "h", "hr"},
}};
// RAM comes in powers of two however it is spelled, as with QEMU's -m.
constexpr std::array<Suffix, 5> size_suffixes{{
    {1, "B", "bytes"},
    {u64{1} << 10U, "KiB", "k|kb"},
    {u64{1} << 20U, "MiB", "m|mb"},
    {u64{1} << 30U, "GiB", "g|gb"},
    {u64{1} << 40U, "TiB", "t|tb"},
}};

struct Notation {
  std::span<const Suffix> suffixes;
  std::string_view expected;
  std::string_view step;
  u64 scale = 1;  // steps in the smallest suffix
};

Notation notation_of(Unit unit) {
  if (unit == Unit::nanoseconds) {
    return {time_suffixes, "a time. Write a number and ns, us, ms, s, min or h, such as 1.5ms",
            " of nanoseconds"};
  }
  if (unit == Unit::tenths_of_nanoseconds) {
    return {time_suffixes, "a time. Write a number and ns, us or ms, such as 1.5ns",
            " of tenths of a nanosecond", 10};
  }
  if (unit == Unit::bytes) {
    return {size_suffixes, "a size. Write a number and KiB, MiB or GiB, such as 64MiB",
            " of bytes"};
  }
  return {count_suffixes, "a whole number. Write digits only, such as 4", ""};
}

std::optional<u64> factor_of(std::string_view typed, std::span<const Suffix> suffixes) {
  const std::string lower = lowercase(typed);
  for (const Suffix& suffix : suffixes) {
    const std::vector<std::string_view> others = split(suffix.other_names, '|');
    if (lower == lowercase(suffix.name) ||
        std::find(others.begin(), others.end(), lower) != others.end()) {
      return suffix.factor;
    }
  }
  return std::nullopt;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Stops growing just past 64 bits, where it is above every limit.
Wide whole_value(std::string_view digits) {
  Wide value = 0;
  for (const char digit : digits) {
    value = std::min(value * 10 + static_cast<u8>(digit - '0'), Wide{1} << 64U);
  }
  return value;
}

// 0.digits times `factor`, if that is whole. Integers keep 0.1ms from becoming 99999ns.
std::optional<u64> fraction_value(std::string_view digits, u64 factor) {
  u64 value = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    value += static_cast<u8>(*digit - '0') * factor;
    if (value % 10 != 0) {
      return std::nullopt;
    }
    value /= 10;
  }
  return value;
}

[[noreturn]] void refuse_range(std::string_view text, Limits limits) {
  throw InputError(
      fmt::format("{} is out of range. Choose from {}.", in_quotes(text), spell_limits(limits)));
}

[[noreturn]] void refuse_bare_number(std::string_view text, Unit unit) {
  const std::string number = printable(text.substr(0, 24));
  throw InputError(fmt::format("{} needs a unit, such as {}.", in_quotes(text),
                               unit == Unit::bytes
                                   ? fmt::format("{0}MiB or {0}GiB", number)
                                   : fmt::format("{0}ns, {0}us, {0}ms or {0}s", number)));
}

}  // namespace

u64 parse_quantity(std::string_view text, Limits limits) {
  const Notation notation = notation_of(limits.unit);
  text = trim(text);
  std::string_view rest = text;
  const bool negative = rest.starts_with('-');
  rest.remove_prefix(negative || rest.starts_with('+') ? 1 : 0);
  const std::string_view whole = take_digits(rest);
  std::string_view fraction;
  // No decimals in a count: 1.000 is a thousand in much of the world.
  if (limits.unit != Unit::count && rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = take_digits(rest);
  }
  rest = trim(rest);

  const bool has_digits = !whole.empty() || !fraction.empty();
  const bool is_zero = whole_value(whole) == 0 && whole_value(fraction) == 0;
  const std::optional<u64> factor = rest.empty() ? 1 : factor_of(rest, notation.suffixes);
  if (!has_digits || !factor) {
    throw InputError(fmt::format("{} is not {}.", in_quotes(text), notation.expected));
  }
  if (negative && !is_zero) {
    refuse_range(text, limits);
  }
  if (limits.unit != Unit::count && rest.empty() && !is_zero) {
    refuse_bare_number(text, limits.unit);
  }
  const std::optional<u64> part = fraction_value(fraction, *factor * notation.scale);
  if (!part) {
    throw InputError(
        fmt::format("{} is not a whole number{}. Round it.", in_quotes(text), notation.step));
  }
  const Wide value = whole_value(whole) * *factor * notation.scale + *part;
  if (value < limits.min || value > limits.max) {
    refuse_range(text, limits);
  }
  return static_cast<u64>(value);
}

Nanos parse_time(std::string_view text, Nanos min, Nanos max) {
  return Nanos{static_cast<i64>(parse_quantity(text, Limits::time(min, max)))};
}

std::string spell_quantity(u64 value, Unit unit) {
  if (value == 0) {
    return "0";
  }
  const Notation notation = notation_of(unit);
  const std::span<const Suffix> suffixes = notation.suffixes;
  if (value % notation.scale != 0) {
    return fmt::format("{}.{}{}", value / notation.scale, value % notation.scale,
                       suffixes.front().name);
  }
  value /= notation.scale;
  const auto largest = std::find_if(suffixes.rbegin(), suffixes.rend(), [&](const Suffix& suffix) {
    return value % suffix.factor == 0;
  });
  return fmt::format("{}{}", value / largest->factor, largest->name);
}

std::string spell_time(Nanos time) {
  return spell_quantity(static_cast<u64>(time.count()), Unit::nanoseconds);
}

std::string spell_limits(Limits limits) {
  return fmt::format("{} to {}", spell_quantity(limits.min, limits.unit),
                     spell_quantity(limits.max, limits.unit));
}

}  // namespace pvlab
