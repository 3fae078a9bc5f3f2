#include <fmt/core.h>

#include "group.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::bench {
namespace {

void list_groups(std::FILE* stream) {
  for (const auto& [name, group] : groups()) {
    fmt::print(stream, "{:<12}{}\n", name, group.summary);
  }
}

// Unless `strict`, a missed target is a result, and only a group that could not measure fails.
ExitStatus run_groups(const std::vector<std::string>& names, bool strict) {
  ExitStatus status = ExitStatus::success;
  Comparisons table;
  std::string omissions;
  for (const std::string& name : names) {
    fmt::print(stderr, "measuring {}\n", name);
    try {
      const Comparisons rows = groups().at(name).measure();
      table.insert(table.end(), rows.begin(), rows.end());
    } catch (const HostError& error) {
      omissions += fmt::format("Skipped {}: {}\n", name, error.what());
      status = status == ExitStatus::success ? ExitStatus::host_lacks : status;
    } catch (const std::exception& error) {
      omissions += fmt::format("FAILED {}: {}\n", name, error.what());
      status = ExitStatus::guest_failed;
    }
  }
  fmt::print("{}{}", table.empty() ? "" : format_table(table), omissions);
  if (strict) {
    for (const std::string& figure : unmet_targets(table)) {
      fmt::print(stderr, "Target not met: {}\n", figure);
      status = ExitStatus::guest_failed;
    }
  }
  return status;
}

ExitStatus run(std::vector<std::string> names) {
  const bool strict = std::erase(names, "--strict") > 0;
  for (const std::string& name : names) {
    if (name == "--help") {
      fmt::print(
          "Usage: ./dev bench [--strict] [NAME...]\n"
          "With --strict, a target that is not met gives the exit status 1. The names are:\n");
    }
    if (name == "--list" || name == "--help") {
      list_groups(stdout);
      return ExitStatus::success;
    }
    if (!groups().contains(name)) {
      fmt::print(stderr, "There is no benchmark '{}'. Choose from:\n", name);
      list_groups(stderr);
      return ExitStatus::bad_input;
    }
  }
  if (names.empty()) {
    for (const auto& entry : groups()) {
      names.push_back(entry.first);
    }
  }
  return run_groups(names, strict);
}

}  // namespace
}  // namespace pvlab::bench

int main(int argc, char** argv) {
  return static_cast<int>(pvlab::bench::run({argv + 1, argv + argc}));
}
