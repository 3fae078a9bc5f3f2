// The built-in guest: runs the workload and lock that the host's plan names.
#include "guest/runtime/bare_machine.hpp"
#include "guest/workloads/all.hpp"

using namespace pvlab;
using namespace pvlab::guest;

void guest_main(const pvlab_boot_info& boot) {
  const Entry entry =
      boot.experiment == 0
          ? nullptr
          : find_entry<BarePlatform>(BareMachine::pointer<ExperimentBlock>(boot.experiment)->plan);
  if (entry == nullptr) {
    pvlab_print("this image needs a plan from pvlab: run it as the built-in guest\n");
    pvlab_exit(1);
  }
  entry(boot);
}
