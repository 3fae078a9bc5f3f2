#include "perform.hpp"

namespace pvlab {

Command run_command() {
  return {
      .name = "run",
      .summary = "Run one experiment, with the built-in guest or your own image",
      .epilogue =
          R"(Defaults: qspinlock, --hold 200ns --think 1us, one run of 1s, and 2 to 4 vCPUs, each with a host
CPU if there are enough. An image gets 1 vCPU and 10s, and standard output carries its console.
The simulator runs 8 vCPUs for 100ms of simulated time.

Examples:
  pvlab run --lock ticket --vcpus 4 --pcpus 2
  pvlab run --lock mcs --preempt holder:every=10ms:for=2ms
  pvlab run --vms 2 --pcpus 2 --lock tas,qspinlock --format json
  pvlab run --machine e7-8895 --lock mcs --vcpus 142
  pvlab run guest.elf --vcpus 2 --timeout 1s -- its arguments
)",
      .options = run_options(),
      .takes_image = true,
      .execute = [](const TextOptions& options) { return plan_and_perform(plan_run, options); }};
}

}  // namespace pvlab
