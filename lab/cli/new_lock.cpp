#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "command.hpp"
#include "lab/text/text.hpp"
#include "streams.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab {
namespace {

constexpr std::string_view starting_point =
    R"(// A lock for pvlab. It starts as test-and-set with a pause after each lost race; make it yours.
#pragma once

#include <array>

#include "locks/lock.hpp"

namespace own {{

using namespace pvlab;

// Share memory and wait only through P, so that the simulator and the checker can follow. Keep
// queue nodes in P::template per_cpu<T>(P::cpu()), and nothing in global or static variables.
template <Platform P>
class {type} {{
 public:
  static constexpr LockInfo info{{"{name}", "test-and-set, with a pause after a lost race"}};

  // Set one as in --lock FILE:pauses=100.
  struct Settings {{
    u64 pauses = 16;

    static constexpr auto parameters() {{
      return std::array{{Parameter<Settings>::count("pauses", &Settings::pauses, 0, 100'000,
                                                   "after a lost race")}};
    }}
  }};

  void lock() {{
    await<P>(word_, Order::relaxed, is_zero);
    while (!try_lock()) {{
      P::delay(P::template per_vm<Settings>().pauses);
      await<P>(word_, Order::relaxed, is_zero);
    }}
  }}

  // Acquire pairs with the release in unlock().
  bool try_lock() {{ return P::exchange(word_, 1, Order::acquire) == 0; }}

  void unlock() {{ P::store(word_, 0, Order::release); }}

 private:
  u32 word_ = 0;
}};

}}  // namespace own
)";

// The runs of ASCII letters and digits, which any compiler takes in a name.
std::vector<std::string> words_in(std::string stem) {
  std::ranges::replace_if(
      stem, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(stem, ' ')) {
    if (!word.empty()) {
      words.push_back(lowercase(word));
    }
  }
  return words;
}

std::string source_for(const std::filesystem::path& path) {
  std::vector<std::string> words = words_in(path.stem());
  if (words.empty() || std::isdigit(words.front().front()) != 0 ||
      words == std::vector{std::string("lock")}) {
    words.insert(words.begin(), "my");
  }
  std::string type;
  for (const std::string& word : words) {
    type += static_cast<char>(std::toupper(word.front())) + word.substr(1);
  }
  // The suffix keeps it apart from P, Settings, Order and the like.
  type += type.ends_with("Lock") || type.ends_with("lock") ? "" : "Lock";
  return fmt::format(starting_point, fmt::arg("type", type), fmt::arg("name", join(words, "-")));
}

std::filesystem::path path_for(const TextOptions& options) {
  const auto name = options.values.find("NAME");
  std::filesystem::path path = name == options.values.end() ? "" : trim(name->second);
  if (!path.has_filename() || path.filename() == "." || path.filename() == "..") {
    throw InputError("the lock needs a name, as in `pvlab new-lock mylock`.");
  }
  if (path.extension() == ".c") {
    throw InputError(
        "`pvlab new-lock` writes C++. Leave out the .c, or see docs/writing-a-lock.md for plain "
        "C.");
  }
  if (path.extension() != ".hpp" && path.extension() != ".h") {
    path += ".hpp";
  }
  return path.has_parent_path() ? path : "." / path;
}

ExitStatus new_lock(const TextOptions& options) {
  const std::filesystem::path path = path_for(options);
  const std::string source = source_for(path);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (const int error = errno; descriptor < 0) {
    throw InputError(error == EEXIST
                         ? in_quotes(path.string()) + " exists. Choose another name, or move it."
                         : fmt::format("cannot make {}: {}. Check its folder and the permissions.",
                                       in_quotes(path.string()), describe_errno(error)));
  }
  try {
    write_all(FileDescriptor(descriptor, "make a file").get(), source, in_quotes(path.string()));
  } catch (const HostError&) {
    unlink(path.c_str());
    throw;
  }
  write_result(
      fmt::format("Wrote {0}. Edit it, and then:\n"
                  "  pvlab check --lock {0}\n"
                  "  pvlab compare --lock {0},qspinlock\n"
                  "  pvlab map --lock {0}   # needs KVM\n",
                  shell_word(path.string())));
  return ExitStatus::success;
}

}  // namespace

Command new_lock_command() {
  return {.name = "new-lock",
          .summary = "Write NAME.hpp: a working lock, to make your own",
          .epilogue = R"(It never overwrites a file. Every --lock takes the file's path.

Example:
  pvlab new-lock mylock
  pvlab check --lock ./mylock.hpp
  pvlab compare --lock ./mylock.hpp:pauses=100,qspinlock
)",
          .operand = "NAME",
          .execute = new_lock};
}

}  // namespace pvlab
