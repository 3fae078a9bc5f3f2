// These tests assert counts, orders and states, never speeds: they also run on loaded machines, and
// inside an emulator.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "hypercalls/abi.h"
#include "lab/engines/run.hpp"
#include "tests/support/needs_kvm.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

inline void PrintTo(RunStatus status, std::ostream* out) {
  *out << std::array{"ok", "violation", "hang", "crash", "failed", "interrupted"}.at(
      static_cast<std::size_t>(status));
}

// For a time in which the guest must get somewhere. PVLAB_TEST_SLOWDOWN multiplies it.
inline Nanos stretched(Nanos time) {
  const char* factor = std::getenv("PVLAB_TEST_SLOWDOWN");
  return factor == nullptr ? time : time * std::stoi(factor);
}

// A run, and what its guests printed.
struct GuestRun : RunResult {
  IdVector<VmId, std::string> consoles;

  [[nodiscard]] const std::string& console() const { return consoles.front(); }

  // From each line `name=value`, in order.
  [[nodiscard]] std::vector<i64> values(const std::string& name, VmId vm = {}) const {
    std::vector<i64> found;
    std::istringstream lines(consoles[vm]);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(name + '=')) {
        found.push_back(std::stoll(line.substr(name.size() + 1)));
      }
    }
    return found;
  }
  [[nodiscard]] i64 value(const std::string& name, VmId vm = {}) const {
    return values(name, vm).at(0);
  }
};

class KvmTest : public testing::Test {
 protected:
  KvmTest() {
    config.cpus = allowed_cpus();
    config.cpus.resize(std::min<std::size_t>(config.cpus.size(), 2));
    config.timeout = 60s;
  }

  void SetUp() override { PVLAB_SKIP_WITHOUT_KVM(); }

  GuestRun run() {
    IdVector<VmId, std::string> consoles(config.shape.vms);
    hooks.console = [&](VmId vm, std::string_view text) {
      consoles[vm] += text;
      printed += text.size();
    };
    return {run_experiment(config, hooks), consoles};
  }

  // `guest` names a file in guests/.
  GuestRun play(const std::string& guest, const std::vector<std::string>& arguments) {
    config.image = {test_guest(guest), arguments};
    return run();
  }

  // Fails the test unless the guest ends well.
  GuestRun play_through(const std::string& guest, const std::vector<std::string>& arguments) {
    GuestRun outcome = play(guest, arguments);
    EXPECT_EQ(outcome.status, RunStatus::ok) << outcome.failure << '\n' << outcome.console();
    return outcome;
  }

  Config config;
  RunHooks hooks;
  std::size_t printed = 0;
};

class SchedulerTest : public KvmTest, public testing::WithParamInterface<SchedulerKind> {
 protected:
  SchedulerTest() { config.scheduler = GetParam(); }
};

inline void PrintTo(SchedulerKind kind, std::ostream* out) {
  *out << (kind == SchedulerKind::vmm ? "vmm" : "host");
}

#define PVLAB_UNDER_EACH_SCHEDULER(suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(SchedulerKind::vmm, SchedulerKind::host), \
                           testing::PrintToStringParamName())

}  // namespace pvlab
