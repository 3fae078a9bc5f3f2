#include "described_host.hpp"
#include "lab/engines/shared_clock.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;

// A tick is a nanosecond, and the host's own readings are 4 us apart.
std::string complaint_about(Nanos offset) {
  constexpr u64 time = 1'000'000'000;
  const std::array<GuestClockReading, 2> readings{
      {{Ticks{0}, Ticks{time}, Ticks{2 * time}},
       {Ticks{time - 2000}, Ticks{time + offset.count()}, Ticks{time + 2000}}}};
  try {
    require_shared_clock(VcpuId{3}, readings, {});
    return "";
  } catch (const HostError& error) {
    return error.what();
  }
}

TEST(SharedClock, IsRequiredToMicrosecondsBothWays) {
  for (const Nanos offset : {0us, 20us, -20us}) {
    EXPECT_EQ(complaint_about(offset), "");
  }
  EXPECT_THAT(complaint_about(42us), HasSubstr("vCPU 3 is at least 40us ahead"));
  EXPECT_THAT(complaint_about(-42us), HasSubstr("vCPU 3 is at least 40us behind"));
  EXPECT_THAT(complaint_about(20ms), HasSubstr("20ms ahead"));
}

#if defined(__x86_64__)
using ClockSource = DescribedHost;

TEST_F(ClockSource, IsWarnedOfOnlyIfLinuxHasDroppedTheTsc) {
  EXPECT_EQ(clock_source(root()), std::nullopt);
  EXPECT_EQ(clock_source_warning(root()), std::nullopt);

  const std::string folder = "sys/devices/system/clocksource/clocksource0/";
  put(folder + "current_clocksource", "kvm-clock");
  put(folder + "available_clocksource", "kvm-clock tsc acpi_pm ");
  EXPECT_EQ(clock_source(root()), "kvm-clock");
  EXPECT_EQ(clock_source_warning(root()), std::nullopt);

  put(folder + "current_clocksource", "hpet");
  put(folder + "available_clocksource", "hpet acpi_pm ");
  EXPECT_THAT(clock_source_warning(root()), testing::Optional(HasSubstr("keeps time by hpet")));
}
#endif

}  // namespace
}  // namespace pvlab
