// A file that one process at a time appends lines to, each on the disk before it returns.
#pragma once

#include <filesystem>
#include <string_view>

#include "vmm/support/resources.hpp"

namespace pvlab {

class JournalFile {
 public:
  // Creates the file if need be, and locks it. Throws InputError if another process has it.
  explicit JournalFile(std::filesystem::path path);
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;
  // Removes the file if it is empty.
  ~JournalFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // These throw HostError.
  void append(std::string_view lines);
  void cut_to(std::size_t bytes);
  // For when what replaces it is in its folder.
  void remove();

 private:
  [[noreturn]] void refuse_write(int error) const;
  void sync_folder() const;

  std::filesystem::path path_;
  FileDescriptor file_;
  bool removed_ = false;
};

}  // namespace pvlab
