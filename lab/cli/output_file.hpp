#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pvlab {

// A file that gets all of its new contents or keeps its old ones. A device or a pipe, which cannot
// be replaced, is written directly.
class OutputFile {
 public:
  // Throws InputError if it could not be written or the command reads it, so that no run is wasted.
  // Changes nothing.
  explicit OutputFile(std::filesystem::path path, std::string option = "--output");
  // Throws HostError.
  void write(std::string_view contents) const;
  // Tells the user where `what` went, unless that is a device or a pipe.
  void announce(std::string_view what) const;

 private:
  template <class Error>
  [[noreturn]] void refuse(int error) const;

  std::filesystem::path path_;
  std::string option_;  // the one that named it
  bool in_place_ = false;
};

// Where a chain of symbolic links ends, even if no file is there yet. It must not be a loop.
std::filesystem::path behind_links(std::filesystem::path path);
// Neither need exist yet.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace pvlab
