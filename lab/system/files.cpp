#include "files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "vmm/support/printable.hpp"

namespace pvlab::own {
namespace {

bool write_whole(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(written < 0 ? 0 : written);
  }
  return true;
}

}  // namespace

std::optional<std::string> contents_of(const std::filesystem::path& path, std::size_t most_bytes) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size > most_bytes) {
    return std::nullopt;
  }
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  return file.read(bytes.data(), std::ssize(bytes)) ? std::optional(std::move(bytes))
                                                    : std::nullopt;
}

bool replace_file(const std::filesystem::path& path, std::string_view contents) {
  std::string draft = path.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) {
    return false;
  }
  const bool written = write_whole(descriptor, contents);
  if (close(descriptor) == 0 && written && rename(draft.c_str(), path.c_str()) == 0) {
    return true;
  }
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  return false;
}

MemoryFile::MemoryFile(std::string_view contents)
    : descriptor_(memfd_create("pvlab", MFD_CLOEXEC), "make a file in memory") {
  if (!write_whole(descriptor(), contents)) {
    throw_host_error("fill a file in memory");
  }
}

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor()); }

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string name = parent / "pvlab-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw HostError(fmt::format(
        "cannot make a folder in '{}': {}. Set XDG_CACHE_HOME to a folder that you can write to.",
        printable(parent.string()), describe_errno(errno)));
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace pvlab::own
