#include <fmt/core.h>

#include <set>

#include "command.hpp"
#include "lab/engines/run.hpp"
#include "lab/engines/shared_clock.hpp"
#include "lab/results/report/host_facts.hpp"
#include "lab/text/cpu_list.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

void say(std::string_view topic, std::string_view finding) {
  write_result(paragraph(fmt::format("{:<13}", topic), printable(finding)));
}

void describe_host(const HostFacts& host) {
  std::set<NodeId> nodes;
  for (const HostCpu cpu : host.allowed_cpus) {
    nodes.insert(node_of(cpu));
  }
  say("pvlab", pvlab_version());
  say("Linux", fmt::format("{} on {}", host.kernel, host.architecture));
  say("Processor", host.cpu_model.value_or("unknown"));
  say("Host CPUs",
      fmt::format("{} allowed ({}), on {}{}", host.allowed_cpus.size(),
                  spell_cpu_list(host.allowed_cpus), counted(nodes.size(), "NUMA node"),
                  host.allowed_cpus.size() == 1 ? "; contention needs two" : ""));
  say("CPU quota",
      host.cpu_quota
          ? fmt::format("{:.3g} CPUs' worth of time; keep --pcpus within it", *host.cpu_quota)
          : "none");
  if (host.clock_source) {
    say("Clock source", clock_source_warning().value_or(*host.clock_source));
  }
  say("Simulator", fmt::format("works (--engine sim), up to {} CPUs", most_simulated_cpus));
  say("Native", "works (--engine native)");
}

void describe_kvm(const KvmFacts& kvm, const std::filesystem::path& device) {
  say("KVM", fmt::format("works: a guest ran on {}{}", device.string(),
                         kvm.module.empty() ? "" : " (" + kvm.module + ")"));
  say("  vCPUs",
      fmt::format("up to {} in a VM", std::min<u64>(kvm.max_vcpus, most_vcpus(EngineKind::kvm))));
  say("  Clock", fmt::format("{:.3f} GHz", static_cast<double>(kvm.tsc_hz) / 1e9));
  say("  Exit", show_time(kvm.exit_round_trip) + " to pvlab and back");
  say("  Ring 0", kvm.emulates_ring0()
                      ? fmt::format("emulated, {} an instruction; measure in ring 3, the default",
                                    show_time(kvm.ring0_instruction))
                      : "runs at full speed");
}

ExitStatus doctor(const TextOptions& options) {
  const HostFacts host = examine_host();
  const std::filesystem::path device = resolve(options, host.allowed_cpus).config.kvm_device;
  describe_host(host);
  KvmFacts kvm;
  try {
    kvm = examine_kvm(device);
  } catch (const HostError&) {
    say("KVM", "does not work");
    throw;
  }
  describe_kvm(kvm, device);
  return ExitStatus::success;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Find out what this host can do, by running a guest",
          .epilogue = "Exits with 3, and says what to do, if KVM does not work.\n",
          .options = {option_for(config_field("kvm-device"))},
          .execute = doctor};
}

}  // namespace pvlab
