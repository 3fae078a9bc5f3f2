#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "lab/engines/run.hpp"
#include "lab/options/resolve.hpp"
#include "tests/support/needs_kvm.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

class WithKvm : public testing::Test {
 protected:
  void SetUp() override { PVLAB_SKIP_WITHOUT_KVM(); }

  static Config config_of(TextOptions options) {
    options.values.try_emplace("engine", "kvm");
    return resolve(options, allowed_cpus()).config;
  }
};

}  // namespace pvlab
