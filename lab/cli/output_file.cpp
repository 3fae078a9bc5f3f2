#include "output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "lab/system/files.hpp"
#include "lab/text/text.hpp"
#include "lab/text/used_files.hpp"
#include "streams.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

namespace fs = std::filesystem;

fs::path behind_links(fs::path path) {
  std::error_code ignored;
  while (fs::is_symlink(path, ignored)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

template <class Error>
void OutputFile::refuse(int error) const {
  throw Error(fmt::format(
      "cannot write to {}: {}. {}", in_quotes(path_.string()), describe_errno(error),
      is_out_of_room(error) ? make_room : "Give " + option_ + " a file in a writable folder."));
}

OutputFile::OutputFile(fs::path path, std::string option)
    : path_(std::move(path)), option_(std::move(option)) {
  struct stat found {};
  const bool exists = stat(path_.c_str(), &found) == 0;
  if (path_.empty() || (!exists && errno != ENOENT)) {
    refuse<InputError>(errno);
  }
  if (S_ISDIR(found.st_mode) || !path_.has_filename()) {
    refuse<InputError>(EISDIR);
  }
  note_output(path_, option_);
  if (exists && access(path_.c_str(), W_OK) != 0) {
    refuse<InputError>(errno);
  }
  // These name a descriptor that the shell has opened, whatever is behind it.
  const bool is_stream = path_.string().starts_with("/dev/std") || path_.parent_path() == "/dev/fd";
  in_place_ = exists && (!S_ISREG(found.st_mode) || is_stream);
  if (!in_place_) {
    // Replacing a symbolic link would leave the file that it names as it was.
    path_ = behind_links(path_);
    if (!can_replace_file(path_)) {
      refuse<InputError>(errno);
    }
  }
}

void OutputFile::write(std::string_view contents) const {
  if (!in_place_) {
    if (!replace_file(path_, contents)) {
      refuse<HostError>(errno);
    }
    return;
  }
  const int descriptor = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor < 0) {
    refuse<HostError>(errno);
  }
  try {
    write_all(descriptor, contents, in_quotes(path_.string()));
  } catch (const HostError&) {
    close(descriptor);
    throw;
  }
  close(descriptor);
}

void OutputFile::announce(std::string_view what) const {
  if (!in_place_) {
    write_notice(fmt::format("{} in {}\n", what, in_quotes(path_.string())));
  }
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::equivalent(a, b, error)) {
    return fs::is_regular_file(a, error);
  }
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(behind_links(path), error), error);
  };
  return !fs::exists(a, error) && !resolved(a).empty() && resolved(a) == resolved(b);
}

}  // namespace pvlab
