#include "output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "lab/text/text.hpp"
#include "streams.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

namespace fs = std::filesystem;

// Beside its target, because a rename cannot cross file systems. Where the file system allows, it
// has no name until it is whole, so that a process that is killed leaves nothing behind.
class ScratchFile {
 public:
  explicit ScratchFile(const fs::path& target)
      : folder_(target.has_parent_path() ? target.parent_path() : "."),
        descriptor_(open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)) {
    if (descriptor_ < 0 || access(path_of_descriptor().c_str(), F_OK) != 0) {
      close_descriptor();
      std::string name = folder_ / ".pvlab-XXXXXX";
      descriptor_ = mkostemp(name.data(), O_CLOEXEC);
      name_ = descriptor_ < 0 ? "" : name;
    }
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    close_descriptor();
    if (!name_.empty()) {
      unlink(name_.c_str());
    }
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  // False, with errno set, if the target is as it was.
  bool replace(const fs::path& target) {
    if (name_.empty() && link_as(target)) {
      return true;
    }
    // A link cannot replace a file, so one that exists needs a name to rename from.
    for (unsigned attempt = 0; name_.empty(); ++attempt) {
      if (errno != EEXIST) {
        return false;
      }
      if (const fs::path name = folder_ / fmt::format(".pvlab-{}-{}", getpid(), attempt);
          link_as(name)) {
        name_ = name;
      }
    }
    if (rename(name_.c_str(), target.c_str()) != 0) {
      return false;
    }
    name_.clear();
    return true;
  }

 private:
  [[nodiscard]] std::string path_of_descriptor() const {
    return fmt::format("/proc/self/fd/{}", descriptor_);
  }
  [[nodiscard]] bool link_as(const fs::path& name) const {
    return linkat(AT_FDCWD, path_of_descriptor().c_str(), AT_FDCWD, name.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
  }
  void close_descriptor() const {
    if (descriptor_ >= 0) {
      close(descriptor_);
    }
  }

  fs::path folder_;
  int descriptor_;
  std::string name_;
};

mode_t mode_for(const fs::path& path) {
  if (struct stat old{}; stat(path.c_str(), &old) == 0) {
    return old.st_mode & 0777U;
  }
  const mode_t mask = umask(0);
  umask(mask);
  return 0666U & ~mask;
}

}  // namespace

fs::path behind_links(fs::path path) {
  std::error_code ignored;
  while (fs::is_symlink(path, ignored)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

template <class Error>
void OutputFile::refuse(int error) const {
  throw Error(fmt::format("cannot write to {}: {}. Give {} a file in a writable folder.",
                          in_quotes(path_.string()), describe_errno(error), option_));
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
  if (exists && access(path_.c_str(), W_OK) != 0) {
    refuse<InputError>(errno);
  }
  // These name a descriptor that the shell has opened, whatever is behind it.
  const bool is_stream = path_.string().starts_with("/dev/std") || path_.parent_path() == "/dev/fd";
  in_place_ = exists && (!S_ISREG(found.st_mode) || is_stream);
  if (!in_place_) {
    // Replacing a symbolic link would leave the file that it names as it was.
    path_ = behind_links(path_);
    if (const ScratchFile trial(path_); trial.descriptor() < 0) {
      refuse<InputError>(errno);
    }
  }
}

void OutputFile::write(std::string_view contents) const {
  if (!in_place_) {
    replace_with(contents);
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

void OutputFile::replace_with(std::string_view contents) const {
  ScratchFile scratch(path_);
  if (scratch.descriptor() < 0) {
    refuse<HostError>(errno);
  }
  write_all(scratch.descriptor(), contents, in_quotes(path_.string()));
  // Some file systems have no modes, which is no reason to lose a result.
  fchmod(scratch.descriptor(), mode_for(path_));
  if (fsync(scratch.descriptor()) != 0 || !scratch.replace(path_)) {
    refuse<HostError>(errno);
  }
}

}  // namespace pvlab
