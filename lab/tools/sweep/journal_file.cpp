#include "journal_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <thread>

#include "lab/text/text.hpp"
#include "vmm/support/time.hpp"

namespace pvlab {
namespace {

// A sweep that has just been killed holds its lock until the kernel has taken it down.
constexpr int lock_attempts = 40;
constexpr Nanos between_attempts = 50ms;

FileDescriptor open_locked(const std::filesystem::path& path) {
  const std::string name = in_quotes(path.string());
  for (int attempt = 0; attempt < lock_attempts; ++attempt) {
    const int opened = open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (opened < 0) {
      throw InputError(
          fmt::format("cannot write to {}: {}. Give --output a file in a writable folder.", name,
                      describe_errno(errno)));
    }
    FileDescriptor file(opened, "open the journal");
    // Some cluster file systems have no locks at all.
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      std::this_thread::sleep_for(between_attempts);
      continue;
    }
    struct stat facts {};
    if (fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
      throw InputError(fmt::format("{} is not a regular file. Choose another --output.", name));
    }
    // Otherwise its last holder has removed it meanwhile.
    if (facts.st_nlink > 0) {
      return file;
    }
  }
  throw InputError(fmt::format(
      "another sweep is writing {}. Wait for it, or give each its own --output.", name));
}

}  // namespace

JournalFile::JournalFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open_locked(path_)) {
  sync_folder();
}

JournalFile::~JournalFile() {
  if (!removed_ && lseek(file_.get(), 0, SEEK_END) == 0) {
    unlink(path_.c_str());
  }
}

void JournalFile::append(std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t written = write(file_.get(), lines.data(), lines.size());
    if (written < 0 && errno != EINTR) {
      refuse_write(errno);
    }
    lines.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  if (fdatasync(file_.get()) != 0) {
    refuse_write(errno);
  }
}

void JournalFile::cut_to(std::size_t bytes) {
  if (ftruncate(file_.get(), static_cast<off_t>(bytes)) != 0) {
    refuse_write(errno);
  }
}

void JournalFile::remove() {
  sync_folder();
  removed_ = unlink(path_.c_str()) == 0;
}

void JournalFile::refuse_write(int error) const {
  throw HostError(
      fmt::format("cannot write to {}: {}. The finished runs are safe. Make room, and run the same "
                  "command again.",
                  in_quotes(path_.string()), describe_errno(error)));
}

// Not every file system can, and nothing better could be done then.
void JournalFile::sync_folder() const {
  const std::filesystem::path folder = path_.has_parent_path() ? path_.parent_path() : ".";
  if (const int opened = open(folder.c_str(), O_RDONLY | O_CLOEXEC); opened >= 0) {
    fsync(opened);
    close(opened);
  }
}

}  // namespace pvlab
