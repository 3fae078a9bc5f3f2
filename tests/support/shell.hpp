// Runs the built program as a user would: from a shell, in a folder of its own.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "lab/engines/run.hpp"
#include "lab/text/text.hpp"
#include "tests/support/needs_kvm.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

class Shell : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = (std::filesystem::temp_directory_path() / "pvlab-cli-XXXXXX").string();
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  // The script finds the program as `pvlab`, and a guest that prints its arguments as $echo.
  [[nodiscard]] Outcome run(const std::string& script) const {
    std::ofstream(folder_ / ".script")
        << "PATH=" << shell_word(std::filesystem::path(PVLAB_PROGRAM).parent_path().string())
        << ":$PATH echo=" << shell_word(test_guest("echo").string()) << "\n"
        << script << "\n";
    const std::string command =
        "cd " + shell_word(folder_.string()) + " && bash .script >.out 2>.err </dev/null";
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), contents(".out"), contents(".err")};
  }

  [[nodiscard]] std::string contents(const std::string& file) const {
    std::ostringstream text;
    text << std::ifstream(folder_ / file).rdbuf();
    return text.str();
  }

 private:
  std::filesystem::path folder_;
};

class ShellWithKvm : public Shell {
 protected:
  void SetUp() override {
    Shell::SetUp();
    PVLAB_SKIP_WITHOUT_KVM();
  }
};

}  // namespace pvlab
