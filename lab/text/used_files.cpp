#include "used_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <functional>
#include <map>
#include <mutex>

#include "text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

struct FileUse {
  bool is_read = false;
  std::string writer;  // such as "--output names 'a.json'"
};

void change_use(const std::filesystem::path& path, const std::function<void(FileUse&)>& change) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return;  // it has no contents to lose
  }
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, FileUse> uses;
  const std::scoped_lock guard(mutex);
  FileUse& use = uses[{facts.st_dev, facts.st_ino}];
  change(use);
  if (use.is_read && !use.writer.empty()) {
    throw InputError(fmt::format(
        "{}, which this command reads, and would overwrite it. Choose another file.", use.writer));
  }
}

}  // namespace

void note_input(const std::filesystem::path& path) {
  change_use(path, [](FileUse& use) { use.is_read = true; });
}

void note_output(const std::filesystem::path& path, const std::string& option) {
  change_use(path,
             [&](FileUse& use) { use.writer = option + " names " + in_quotes(path.string()); });
}

void forget_input(const std::filesystem::path& path) {
  change_use(path, [](FileUse& use) { use.is_read = false; });
}

}  // namespace pvlab
