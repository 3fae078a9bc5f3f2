#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "lab/experiment/run.hpp"
#include "lab/options/resolve.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

class WithKvm : public testing::Test {
 protected:
  void SetUp() override {
    try {
      require_kvm("/dev/kvm");
    } catch (const HostError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static std::filesystem::path guest_path(const std::string& name) {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / (name + "_guest.elf");
  }

  static Config config_of(TextOptions options) {
    options.values.try_emplace("engine", "kvm");
    return resolve(options, allowed_cpus()).config;
  }
};

}  // namespace pvlab
