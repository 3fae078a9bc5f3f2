// Files that are part of the program; see cmake/ShippedFiles.cmake.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "names.hpp"

namespace pvlab {

struct ShippedFile {
  std::string_view name;
  std::string_view text;
};

inline std::vector<std::string> names_of(std::span<const ShippedFile> files) {
  std::vector<std::string> names;
  for (const ShippedFile& file : files) {
    names.emplace_back(file.name);
  }
  return names;
}

// Whether a user means a file of their own, and not one of the `shipped`.
inline bool names_a_file(std::string_view typed, std::span<const std::string> shipped) {
  std::error_code ignored;
  return typed.find_first_of("./") != std::string_view::npos ||
         (!find_name(typed, shipped) && std::filesystem::is_regular_file(typed, ignored));
}

}  // namespace pvlab
