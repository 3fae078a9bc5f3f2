// Runs one protocol test on KVM, and judges it.
#pragma once

#include "case.hpp"
#include "lab/engines/run.hpp"
#include "lab/text/tap.hpp"

namespace pvlab::selftest {

struct Settings {
  std::filesystem::path kvm_device = "/dev/kvm";
  u64 seed = 1;
  u64 stress_rounds = 300;  // for each vCPU
  Nanos timeout = 60s;      // for each test
};

struct Finding {
  Grade grade;
  std::string reason;  // unless it passed; may have several lines
  ExitCounts exits{};
};

Config config_for(const Test& test, const Settings& settings);

// A test that this host cannot run is skipped. The console hook is replaced.
Finding run_test(const Test& test, const Config& config, RunHooks hooks = {});

}  // namespace pvlab::selftest
