#include "perform.hpp"

namespace pvlab {

Command compare_command() {
  return {
      .name = "compare",
      .summary = "Compare locks under the same conditions",
      .epilogue =
          R"(Defaults: every lock but auto and broken, in 3 runs of up to 200ms each. Without --vcpus, --vms
or --preempt there are three scenarios: dedicated, overcommitted twice, and holder-preempted.
With --workload ipi the rivals are paravirtual and emulated IPIs.
With several VMs each is also ranked alone; --neighbour-lock fixes the lock of all but the first.

Examples:
  pvlab compare
  pvlab compare --lock tas,ticket --vcpus 4 --pcpus 2
  pvlab compare --engine sim --machine skylake:sockets=4 --vcpus 64
  pvlab compare --lock tas,qspinlock --neighbour-lock qspinlock
  pvlab compare --workload ipi:targets=8 --vcpus 9
  pvlab compare --preempt waiter:every=10ms:for=2ms --repeat 10 --output waiter.csv
)",
      .options = run_options(),
      .execute = [](const TextOptions& options) {
        return plan_and_perform(plan_comparison, options);
      }};
}

}  // namespace pvlab
