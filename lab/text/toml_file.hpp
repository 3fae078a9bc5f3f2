// TOML files that people write, as a tree in which each value knows where it came from.
// Everything here throws InputError, with the file, the line and the key.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "locks/types.hpp"
#include "spec.hpp"

namespace pvlab {

enum class TomlType : u8 { string, integer, decimal, boolean, date, list, table };

struct TomlValue {
  TomlType type = TomlType::table;
  std::string key;                  // as typed; a list's items have the list's
  std::string place;                // such as "big.toml:12: cache.hit"
  u32 line = 0;                     // 0 for the file as a whole
  std::string text;                 // of a string, number or boolean, as an option would take it
  std::vector<TomlValue> children;  // of a list or a table, in the file's order

  [[noreturn]] void refuse(std::string_view cause_and_remedy) const;
  void require(TomlType wanted) const;
  // Of a table: for each of `keys`, its value or null. Keys match as names do on the command line,
  // and any other key is refused.
  [[nodiscard]] std::vector<const TomlValue*> members(std::span<const std::string> keys) const;

  // Calls `parse` with the text, and puts the place before the message of any InputError from it.
  template <class Parse>
  auto read(Parse parse) const {
    return reading(place, [&] { return parse(std::string_view(text)); });
  }
};

inline constexpr std::size_t largest_toml_bytes = std::size_t{1} << 20U;
// The top-level key for the version of a file's format. Without it the version is 1.
inline constexpr const char* schema_key = "schema";

// Both take UTF-8, UTF-16 with a byte order mark and Windows-1252, with any line ends. They refuse
// a file whose version is above `newest_schema`.
TomlValue parse_toml(std::string_view bytes, std::string_view file_name, u32 newest_schema);
TomlValue read_toml(const std::filesystem::path& path, u32 newest_schema);

// In quotes and escaped, for writing a file.
std::string toml_string(std::string_view text);

}  // namespace pvlab
