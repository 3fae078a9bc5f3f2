#include "shared_clock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <vector>

#include "lab/text/numbers.hpp"
#include "vmm/support/errors.hpp"
#include "vmm/support/printable.hpp"

namespace pvlab {
namespace {

#if defined(__x86_64__)
constexpr bool keeps_time_by_tsc = true;
#else
constexpr bool keeps_time_by_tsc = false;
#endif

std::vector<std::string> clock_sources(const std::filesystem::path& root, const char* list) {
  std::ifstream file(root / "sys/devices/system/clocksource/clocksource0" / list);
  return {std::istream_iterator<std::string>(file), {}};
}

}  // namespace

void require_shared_clock(VcpuId vcpu, std::span<const GuestClockReading> readings,
                          TickScale scale) {
  for (const auto& [before, guest, after] : readings) {
    const bool is_ahead = guest > after;
    const Nanos offset =
        scale.length_of(is_ahead ? guest - after : before - std::min(guest, before));
    if (offset > tolerable_clock_offset) {
      throw HostError(fmt::format(
          "the TSC of vCPU {} is at least {} {} the host's, so the guest's times cannot be "
          "trusted. Use a host whose clock source is tsc, or `--engine sim`.",
          number(vcpu), show_time(offset), is_ahead ? "ahead of" : "behind"));
    }
  }
}

std::optional<std::string> clock_source(const std::filesystem::path& root) {
  const std::vector<std::string> names = clock_sources(root, "current_clocksource");
  return names.empty() ? std::nullopt : std::optional{printable(names.front())};
}

// A host that is a VM often prefers its hypervisor's clock, but still offers a sound TSC.
std::optional<std::string> clock_source_warning(const std::filesystem::path& root) {
  const std::optional<std::string> current = clock_source(root);
  if (!keeps_time_by_tsc || !current || *current == "tsc" ||
      std::ranges::count(clock_sources(root, "available_clocksource"), "tsc") != 0) {
    return std::nullopt;
  }
  return fmt::format(
      "Linux does not trust this host's TSC, and keeps time by {}. pvlab's times come from the "
      "TSC, "
      "so they may be wrong, above all between CPUs. Use another host, or --engine sim.",
      *current);
}

}  // namespace pvlab
