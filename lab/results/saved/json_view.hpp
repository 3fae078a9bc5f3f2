// A place in a JSON document that may have been edited, or written by another release.
#pragma once

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "lab/results/report/run_entry.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

inline std::string one_line(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

// An absent key reads as null, and null as zero or empty. A value of another type throws
// InputError.
class JsonView {
 public:
  explicit JsonView(const Json& value, std::string_view key = "") : value_(&value), key_(key) {}

  [[nodiscard]] JsonView operator[](std::string_view key) const {
    static const Json null;
    expect(value_->is_object(), "an object");
    const auto found = value_->find(key);
    return JsonView(found == value_->end() ? null : *found, key);
  }
  explicit operator bool() const { return !value_->is_null(); }
  [[nodiscard]] const Json& json() const { return *value_; }

  [[nodiscard]] JsonView required() const {
    if (!*this) {
      throw InputError("it has no '" + std::string(key_) + "'. Use the file as pvlab wrote it.");
    }
    return *this;
  }

  [[nodiscard]] std::vector<JsonView> items() const {
    expect(value_->is_array(), "a list");
    std::vector<JsonView> all;
    for (const Json& item : *value_) {
      all.emplace_back(item, key_);
    }
    return all;
  }
  [[nodiscard]] std::string text() const {
    expect(value_->is_string(), "text");
    return *this ? value_->get<std::string>() : "";
  }
  [[nodiscard]] bool flag() const {
    expect(value_->is_boolean(), "true or false");
    return *this && value_->get<bool>();
  }
  [[nodiscard]] std::optional<double> decimal() const {
    expect(value_->is_number(), "a number");
    return *this ? std::optional(value_->get<double>()) : std::nullopt;
  }
  // Some tools write every number with a point or an exponent.
  [[nodiscard]] u64 count(u64 most = ~u64{0}) const {
    const double rough = decimal().value_or(0);
    const bool exact = value_->is_number_unsigned();
    expect(exact || (rough >= 0 && rough < 0x1p64 && rough == std::floor(rough)),
           "a whole number from 0 up");
    const u64 whole = exact ? value_->get<u64>() : static_cast<u64>(rough);
    expect(whole <= most, "in range");
    return whole;
  }
  [[nodiscard]] u32 small_count(u32 most = ~u32{0}) const { return static_cast<u32>(count(most)); }
  [[nodiscard]] Nanos time() const {
    return Nanos{static_cast<i64>(count(std::numeric_limits<i64>::max()))};
  }
  // A time that may be negative. A double holds any that a run can have exactly.
  [[nodiscard]] Nanos offset() const {
    const double nanoseconds = decimal().value_or(0);
    expect(std::abs(nanoseconds) <= 0x1p53, "in range");
    return Nanos{static_cast<i64>(nanoseconds)};
  }

 private:
  void expect(bool holds, const char* kind) const {
    if (!holds && *this) {
      throw InputError("'" + std::string(key_) + "' is not " + kind +
                       ". Use the file as pvlab wrote it.");
    }
  }

  const Json* value_;
  std::string_view key_;
};

}  // namespace pvlab
