// Looking up a name that a user typed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace pvlab {

// The name that `typed` most likely stands for, if any is close.
std::optional<std::string> nearest_name(std::string_view typed, std::span<const std::string> names);

// Ignores letter case, and takes '_' for '-'.
std::optional<std::size_t> find_name(std::string_view typed, std::span<const std::string> names);

// The same, but throws InputError with the nearest name and the whole list; `what` is the noun for
// that message, such as "lock".
std::size_t index_of_name(std::string_view typed, std::span<const std::string> names,
                          std::string_view what);

}  // namespace pvlab
