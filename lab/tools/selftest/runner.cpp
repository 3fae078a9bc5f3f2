#include "runner.hpp"

#include <fmt/core.h>

#include "lab/system/guest_images.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::selftest {
namespace {

std::string check_status(const Case& expected, const RunResult& result) {
  if (result.status != expected.status) {
    return result.status == RunStatus::ok ? "the guest ended normally, and should not have\n"
                                          : result.failure + '\n';
  }
  for (const std::string& part : expected.report_has) {
    if (result.failure.find(part) == std::string::npos) {
      return fmt::format("the host's report lacks '{}':\n{}\n", part, result.failure);
    }
  }
  return "";
}

std::string check_console(const Test& test, const std::string& console) {
  const u32 hypervisor = test.scheduler == SchedulerKind::vmm ? PVLAB_HYPERVISOR_KVM_VMM_SCHEDULER
                                                              : PVLAB_HYPERVISOR_KVM_HOST_SCHEDULER;
  const std::string expected = fmt::format(fmt::runtime(test.of->console), hypervisor);
  return console == expected
             ? ""
             : fmt::format("the guest printed '{}', expected '{}'\n", console, expected);
}

std::string check_exits(const Case& expected, const ExitCounts& exits) {
  std::string faults;
  for (std::size_t index = 0; index < exits.size(); ++index) {
    const auto reason = static_cast<ExitReason>(index);
    const bool is_free =
        !expected.no_other_exits || reason == ExitReason::timer || reason == ExitReason::interrupt;
    ExitRule rule{reason, 0, is_free ? ~u64{0} : 0};
    for (const ExitRule& given : expected.exits) {
      rule = given.reason == reason ? given : rule;
    }
    if (const u64 count = exits.at(index); count < rule.least || count > rule.most) {
      faults += fmt::format("{} exits: {}, expected {}\n", exit_reason_names.at(index), count,
                            rule.least == rule.most ? std::to_string(rule.least)
                            : count < rule.least    ? fmt::format("at least {}", rule.least)
                                                    : fmt::format("at most {}", rule.most));
    }
  }
  return faults;
}

std::string find_faults(const Test& test, const RunResult& result, const std::string& console) {
  if (const std::string fault = check_status(*test.of, result); !fault.empty()) {
    return console + (console.empty() || console.ends_with('\n') ? "" : "\n") + fault;
  }
  return check_console(test, console) + check_exits(*test.of, result.total.exits);
}

}  // namespace

Config config_for(const Test& test, const Settings& settings) {
  const Case& of = *test.of;
  // The guest gives up first, since it can say what it was waiting for.
  const Nanos patience = settings.timeout / 2;
  Config config{{.shape = {.vcpus_per_vm = of.vcpus},
                 .cpus = allowed_cpus(),
                 .scheduler = test.scheduler,
                 .slice = of.slice,
                 .seed = settings.seed,
                 .kvm_device = settings.kvm_device}};
  config.image = {.path = "the selftest guest",
                  .arguments = {of.program, std::to_string(patience.count()),
                                std::to_string(settings.stress_rounds)},
                  .embedded = selftest_guest_image()};
  config.timeout = settings.timeout;
  config.cpus.resize(std::min<std::size_t>(config.cpus.size(), of.pcpus));
  if (of.hidden) {
    config.hidden.add(*of.hidden);
  }
  if (of.preemption) {
    config.preemptions = {*of.preemption};
  }
  return config;
}

Finding run_test(const Test& test, const Config& config, RunHooks hooks) {
  std::string console;
  hooks.console = [&](VmId, std::string_view text) { console += text; };
  try {
    const RunResult result = run_experiment(config, hooks);
    if (result.status == RunStatus::interrupted) {
      return {Grade::interrupted};
    }
    std::string faults = find_faults(test, result, console);
    return {faults.empty() ? Grade::passed : Grade::failed, std::move(faults), result.total.exits};
  } catch (const HostError& error) {
    return {Grade::skipped, error.what()};
  }
}

}  // namespace pvlab::selftest
