// Whether all vCPUs and the host read one clock. Every figure that joins one's log with another's
// would be wrong otherwise.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "vmm/support/host_clock.hpp"
#include "vmm/support/ids.hpp"

namespace pvlab {

// Before Linux 5.16, a vCPU's clock can be set only to within some microseconds.
inline constexpr Nanos tolerable_clock_offset = 25us;

// Throws HostError if any reading shows the vCPU's clock to be further ahead or behind than that.
void require_shared_clock(VcpuId vcpu, std::span<const GuestClockReading> readings,
                          TickScale scale);

// What Linux keeps time by, such as "tsc". `root` holds /sys.
std::optional<std::string> clock_source(const std::filesystem::path& root = "/");
// If pvlab's clock is the TSC, and Linux has found that it drifts or differs between CPUs.
std::optional<std::string> clock_source_warning(const std::filesystem::path& root = "/");

}  // namespace pvlab
