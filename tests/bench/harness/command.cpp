#include "command.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <memory>

#include "vmm/support/errors.hpp"

namespace pvlab::bench {
namespace {

constexpr int not_found_status = 127;

std::string shell_word(const std::string& word) {
  std::string quoted = "'";
  for (const char letter : word) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted + "'";
}

}  // namespace

std::function<CommandCost()> command(const std::vector<std::string>& words, int expected_status) {
  std::string line = shell_word(built_file("measure_command"));
  for (const std::string& word : words) {
    line += " " + shell_word(word);
  }
  return [=] {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(popen(line.c_str(), "r"), pclose);
    int status = 0;
    double nanoseconds = 0;
    double kibibytes = 0;
    if (!output ||
        std::fscanf(output.get(), "%d %lf %lf", &status, &nanoseconds, &kibibytes) != 3) {
      throw std::runtime_error("cannot run " + line);
    }
    if (status == not_found_status) {
      throw HostError(words.front() + " is not installed.");
    }
    if (status != expected_status) {
      throw std::runtime_error(fmt::format("`{}` exited with {}, not {}", fmt::join(words, " "),
                                           status, expected_status));
    }
    return CommandCost{nanoseconds / 1e6, kibibytes / 1024};
  };
}

std::string built_file(const std::string& name) { return PVLAB_BENCH_FOLDER "/" + name; }

}  // namespace pvlab::bench
