#include "cache.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "digest.hpp"
#include "shipped_headers.hpp"
#include "vmm/support/printable.hpp"

namespace pvlab::own {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view entry_prefix = "built-";
constexpr std::string_view headers_prefix = "headers-";
// Another process may still be compiling in or from a folder that is younger.
constexpr std::chrono::hours folder_lifetime{24};

fs::path folder_from(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  return value != nullptr && *value == '/' ? value : "";
}

fs::path users_folder() {
  if (const fs::path base = folder_from("XDG_CACHE_HOME"); !base.empty()) {
    return base / "pvlab";
  }
  const fs::path home = folder_from("HOME");
  return home.empty() ? home : home / ".cache/pvlab";
}

// What is in the folder gets run, so it must be the user's own.
bool make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && access(folder.c_str(), W_OK) == 0;
}

void mark_as_used(const fs::path& path) {
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

}  // namespace

Cache::Cache(const fs::path& folder, std::uintmax_t most_bytes)
    : folder_(folder), most_bytes_(most_bytes) {
  if (!make_private_folder(folder)) {
    const fs::path temporary = folder_from("TMPDIR");
    folder_ = stand_in_.emplace(temporary.empty() ? "/tmp" : temporary).path();
  }
}

Cache& Cache::of_user() {
  static Cache cache(users_folder());
  return cache;
}

// An entry is the digest of its contents, and then those.
std::optional<std::string> Cache::find(const std::string& key) const {
  const fs::path path = folder_ / (std::string(entry_prefix) + key);
  std::optional<std::string> entry = contents_of(path, most_bytes_);
  if (!entry || entry->size() < digest_digits ||
      !entry->starts_with(digest_of(std::string_view(*entry).substr(digest_digits)))) {
    return std::nullopt;
  }
  mark_as_used(path);
  return entry->substr(digest_digits);
}

void Cache::store(const std::string& key, std::string_view contents) const {
  const fs::path path = folder_ / (std::string(entry_prefix) + key);
  replace_file(path, digest_of(contents).append(contents));
  mark_as_used(path);
  prune();
}

void Cache::prune() const {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code ignored;
  std::error_code error;
  for (fs::directory_iterator next(folder_, error), end; !error && next != end;
       next.increment(error)) {
    const std::string name = next->path().filename();
    const fs::file_time_type used = next->last_write_time(ignored);
    if (name.starts_with(entry_prefix)) {
      entries.emplace_back(used, next->path());
    } else if ((name.starts_with(headers_prefix) || name.starts_with("pvlab-")) &&
               next->path() != headers_ &&
               used < fs::file_time_type::clock::now() - folder_lifetime) {
      fs::remove_all(next->path(), ignored);
    }
  }
  std::sort(entries.rbegin(), entries.rend());
  std::uintmax_t total = 0;
  for (const auto& [used, path] : entries) {
    const std::uintmax_t size = fs::file_size(path, error);
    total += error ? 0 : size;
    if (total > most_bytes_) {
      fs::remove(path, ignored);
    }
  }
}

const fs::path& Cache::headers() {
  if (!headers_.empty()) {
    mark_as_used(headers_);
    return headers_;
  }
  std::string everything;
  for (const ShippedHeader& header : shipped_headers()) {
    everything.append(header.path).append(header.text);
  }
  const fs::path root =
      folder_ / (std::string(headers_prefix) + digest_of(everything).substr(0, 16));
  mark_as_used(root);
  for (const ShippedHeader& header : shipped_headers()) {
    const fs::path path = root / header.path;
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    if (contents_of(path, header.text.size()) != header.text && !replace_file(path, header.text)) {
      throw HostError(fmt::format(
          "cannot write '{}': {}. Make room there, or set XDG_CACHE_HOME to another folder.",
          printable(path.string()), describe_errno(errno)));
    }
  }
  return headers_ = root;
}

}  // namespace pvlab::own
