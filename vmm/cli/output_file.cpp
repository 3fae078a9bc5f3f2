#include "output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "streams.hpp"
#include "vmm/options/text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

namespace fs = std::filesystem;

// Beside its target, because a rename cannot cross file systems. Removed unless it was renamed.
class ScratchFile {
 public:
  explicit ScratchFile(const fs::path& target)
      : name_((target.parent_path() / ".pvlab-XXXXXX").string()),
        descriptor_(mkostemp(name_.data(), O_CLOEXEC)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    if (descriptor_ >= 0) {
      close(descriptor_);
      unlink(name_.c_str());
    }
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const char* name() const { return name_.c_str(); }

 private:
  std::string name_;
  int descriptor_;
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
  const ScratchFile scratch(path_);
  if (scratch.descriptor() < 0) {
    refuse<HostError>(errno);
  }
  write_all(scratch.descriptor(), contents, in_quotes(path_.string()));
  // Some file systems have no modes, which is no reason to lose a result.
  fchmod(scratch.descriptor(), mode_for(path_));
  if (fsync(scratch.descriptor()) != 0 || rename(scratch.name(), path_.c_str()) != 0) {
    refuse<HostError>(errno);
  }
}

}  // namespace pvlab
