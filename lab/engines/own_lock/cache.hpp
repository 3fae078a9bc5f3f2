// What has been compiled before, by the digest of all that went into it. Any number of processes
// may share the folder, and any file in it may be deleted between two commands.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "lab/system/files.hpp"

namespace pvlab::own {

class Cache {
 public:
  static constexpr std::uintmax_t usual_bytes = 128U << 20U;

  // If `folder` cannot be written, a temporary one stands in.
  explicit Cache(const std::filesystem::path& folder, std::uintmax_t most_bytes = usual_bytes);
  // $XDG_CACHE_HOME/pvlab or ~/.cache/pvlab.
  static Cache& of_user();

  // A damaged entry counts as absent.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  // Makes room by dropping what has gone unused for longest. Failing to store is no error.
  void store(const std::string& key, std::string_view contents) const;

  // Where the headers that pvlab carries are unpacked, ready to include. Throws HostError.
  const std::filesystem::path& headers();
  [[nodiscard]] TemporaryFolder make_work_folder() const { return TemporaryFolder(folder_); }

 private:
  void prune() const;

  std::optional<TemporaryFolder> stand_in_;
  std::filesystem::path folder_;
  std::filesystem::path headers_;
  std::uintmax_t most_bytes_;
};

}  // namespace pvlab::own
