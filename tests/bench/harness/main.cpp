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

// A missed target is a result. Only a group that could not measure fails the command.
ExitStatus run_groups(const std::vector<std::string>& names) {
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
  return status;
}

ExitStatus run(std::vector<std::string> names) {
  for (const std::string& name : names) {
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
  return run_groups(names);
}

}  // namespace
}  // namespace pvlab::bench

int main(int argc, char** argv) {
  return static_cast<int>(pvlab::bench::run({argv + 1, argv + argc}));
}
