#pragma once

#include <filesystem>

namespace pvlab {

// Paths in a sweep file start at its folder, so that it means the same from anywhere.
class InFolderOf {
 public:
  explicit InFolderOf(const std::filesystem::path& file) {
    std::filesystem::current_path(std::filesystem::absolute(file).parent_path());
  }
  InFolderOf(const InFolderOf&) = delete;
  InFolderOf& operator=(const InFolderOf&) = delete;
  ~InFolderOf() {
    std::error_code ignored;
    std::filesystem::current_path(before_, ignored);
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

}  // namespace pvlab
