#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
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

// For a test whose verdict depends on how fast the guest runs.
#define PVLAB_SKIP_IF_EMULATED()                                                 \
  if (pvlab::is_emulated()) {                                                    \
    GTEST_SKIP() << "it needs a guest that runs at full speed, and not in QEMU"; \
  }

namespace pvlab {

// Inside `./dev stock`.
inline bool is_emulated() { return std::getenv("PVLAB_TEST_SLOWDOWN") != nullptr; }

// The image that tests/CMakeLists.txt builds from a file guests/NAME.c or .cpp.
inline std::filesystem::path test_guest(const std::string& name) {
  return GUEST_FOLDER "/" + name + "_guest.elf";
}

}  // namespace pvlab
