// The built-in guest: runs the workload and lock that the host's plan names.
#include "guest/map/actor.hpp"
#include "guest/runtime/bare_machine.hpp"
#include "guest/workloads/all.hpp"

using namespace pvlab;
using namespace pvlab::guest;

void guest_main(const pvlab_boot_info& boot) {
  Entry entry = nullptr;
  if (boot.experiment != 0) {
    const Plan& plan = BareMachine::pointer<ExperimentBlock>(boot.experiment)->plan;
    entry = find_actor<BarePlatform, AllLocks<BarePlatform>>(plan);
    entry = entry != nullptr ? entry : find_entry<BarePlatform>(plan);
  }
  if (entry == nullptr) {
    pvlab_print("this image needs a plan from pvlab: run it as the built-in guest\n");
    pvlab_exit(1);
  }
  entry(boot);
}
