#include "perform.hpp"

namespace pvlab {

Command compare_command() {
  std::vector<CommandOption> accepted = run_options();
  option_named(accepted, "lock").usual = "all but auto and broken";
  option_named(accepted, "repeat").usual = "3";
  option_named(accepted, "vcpus").usual = "each scenario's; see below";
  option_named(accepted, "pcpus").usual = "up to 4, or 8 simulated; with --vcpus, one for each";
  return {
      .name = "compare",
      .summary = "Compare locks under the same conditions",
      .epilogue =
          R"(Without --vcpus, --vms or --preempt there are three scenarios: dedicated, with a vCPU for each
CPU; overcommitted, with two for each; and holder-preempted.
With --workload ipi the rivals are paravirtual and emulated IPIs.
With several VMs each is also ranked alone; --neighbour-lock fixes the lock of all but the first.

Examples:
  pvlab compare
  pvlab compare --lock tas,ticket --vcpus 4 --pcpus 2
  pvlab compare --lock qspinlock,cna --format mail
  pvlab compare --engine sim --machine skylake:sockets=4 --vcpus 64
  pvlab compare --lock tas,qspinlock --neighbour-lock qspinlock
  pvlab compare --workload ipi:targets=8 --vcpus 9
  pvlab compare --preempt waiter:every=10ms:for=2ms --repeat 10 --output waiter.csv
)",
      .options = accepted,
      .execute = [](const TextOptions& options) {
        return plan_and_perform(plan_comparison, options);
      }};
}

}  // namespace pvlab
