#include "engine.hpp"
#include "guest/workloads/all.hpp"
#include "sim_machine.hpp"

namespace pvlab::sim {

guest::Entry built_in_entry(VmId /*vm*/, const Plan& plan) {
  return guest::find_entry<SimPlatform>(plan);
}

}  // namespace pvlab::sim
