// A protocol test: a guest program, the machine that it runs on, and what must come of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/experiment/result.hpp"

namespace pvlab::selftest {

struct ExitRule {
  ExitReason reason;
  u64 least;
  u64 most;
};

struct Case {
  std::string name;
  std::string rule;     // what it shows, in a line
  std::string program;  // in guest/selftest/programs.hpp

  u32 vcpus = 1;
  u32 pcpus = 2;  // or fewer, if the host has fewer
  std::optional<Feature> hidden;
  std::optional<PreemptionPlan> preemption;
  Nanos slice = 3ms;
  std::vector<SchedulerKind> schedulers{SchedulerKind::vmm, SchedulerKind::host};

  RunStatus status = RunStatus::ok;
  std::vector<std::string> report_has;  // parts of the host's report of a crash or a hang
  // All that the guest prints. {} stands for the number of the hypervisor that runs it.
  std::string console;
  std::vector<ExitRule> exits;
  bool no_other_exits = false;  // but for the host's own interruptions, which depend on timing
};

const std::vector<Case>& all_cases();

// A case under one scheduler.
struct Test {
  const Case* of;
  SchedulerKind scheduler;

  // Such as "ipi/masking-defers:vmm".
  [[nodiscard]] std::string name() const;
};

// Those whose name contains `filter`. Throws InputError if there are none.
std::vector<Test> select_tests(std::string_view filter);

}  // namespace pvlab::selftest
