// A SPEC is name:key=value:key=value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vmm/support/errors.hpp"

namespace pvlab {

// These views point into the text that was parsed. Both parsers throw InputError.
std::string_view name_in_spec(std::string_view spec);
// For each of `keys`, the value that the SPEC gives it.
std::vector<std::optional<std::string_view>> values_in_spec(std::string_view spec,
                                                            std::span<const std::string> keys);

// Calls `read`, and puts `subject` before the message of any InputError from it.
template <class Read>
auto reading(std::string_view subject, Read read) {
  try {
    return read();
  } catch (InputError& error) {
    error = InputError(std::string(subject) + ": " + error.what());
    throw;  // with the type that it had
  }
}

}  // namespace pvlab
