#pragma once

#include <filesystem>
#include <string_view>

namespace pvlab {

// A file that gets all of its new contents or keeps its old ones. A device or a pipe, which cannot
// be replaced, is written directly.
class OutputFile {
 public:
  // Throws InputError if it could not be written, so that no run is wasted. Changes nothing.
  explicit OutputFile(std::filesystem::path path);
  // Throws HostError.
  void write(std::string_view contents) const;

 private:
  void replace_with(std::string_view contents) const;

  std::filesystem::path path_;
  bool in_place_ = false;
};

}  // namespace pvlab
