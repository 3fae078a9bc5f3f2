// Microbenchmarks of KVM and pvlab's hypervisor, timed by a guest. They throw HostError if it does
// not run.
#pragma once

#include "team.hpp"

namespace pvlab::calibration {

// Whole operations, each with the exits that it takes.
struct LocalTimes {
  Duration call{};
  Duration self_ipi{};
  Duration hand_over{};  // there and back: four calls and two switches
};

struct RemoteTimes {
  Duration ipi_call{};
  Duration ipi_until_handler{};
  Duration kick_until_running{};
};

LocalTimes time_local_calls(const std::filesystem::path& device, HostCpu cpu);
RemoteTimes time_remote_calls(const std::filesystem::path& device, const CpuGroup& pair);

}  // namespace pvlab::calibration
