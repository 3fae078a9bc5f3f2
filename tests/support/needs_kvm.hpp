#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "lab/engines/run.hpp"
#include "vmm/support/errors.hpp"

// Only the lack of a device skips: one that opens and then runs no guest is a failure.
#define PVLAB_SKIP_WITHOUT_KVM()            \
  try {                                     \
    pvlab::require_kvm("/dev/kvm");         \
  } catch (const pvlab::HostError& error) { \
    GTEST_SKIP() << error.what();           \
  }

namespace pvlab {

// The image that tests/CMakeLists.txt builds from a file guests/NAME.c or .cpp.
inline std::filesystem::path test_guest(const std::string& name) {
  return GUEST_FOLDER "/" + name + "_guest.elf";
}

}  // namespace pvlab
