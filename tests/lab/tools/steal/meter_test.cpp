#include "lab/tools/steal/meter.hpp"

#include <gmock/gmock.h>

#include "lab/tools/steal/view.hpp"

namespace pvlab::steal {
namespace {

using ::testing::HasSubstr;

Counters vcpu(u32 id, Nanos run, Nanos idle, Nanos steal, std::optional<u64> recorded = {}) {
  return {VcpuKey{id},
          {.cpu = CpuId{id}},
          {.run = run, .steal = steal, .halt = idle},
          recorded ? std::optional{pvlab_steal_record{.steal = *recorded}} : std::nullopt};
}

auto parts(const Row& row) { return std::array{row.run, row.idle, row.steal}; }
auto parts(Nanos run, Nanos idle, Nanos steal) { return std::array{run, idle, steal}; }

TEST(Meter, ShowsChangesAndNotTotals) {
  Meter meter;
  EXPECT_FALSE(meter.add({1s, {vcpu(0, 1s, 0s, 0s), vcpu(1, 0s, 0s, 1s)}}));
  EXPECT_FALSE(meter.average());
  const Frame frame = meter.add({5s, {vcpu(0, 2s, 0s, 3s), vcpu(1, 1s, 3s, 1s)}}).value();
  EXPECT_EQ(frame.length, 4s);
  EXPECT_EQ(parts(frame.vcpus.at(0)), parts(1s, 0s, 3s));
  EXPECT_EQ(parts(frame.all()), parts(2s, 3s, 3s));
  EXPECT_FALSE(meter.add({5s, {vcpu(0, 2s, 0s, 3s), vcpu(1, 1s, 3s, 1s)}}));
}

TEST(Meter, DefersAWaitThatWasBookedLate) {
  Meter meter;
  meter.add({0s, {vcpu(0, 0s, 0s, 0s)}});
  meter.add({4s, {vcpu(0, 1s, 2s, 1s)}});
  EXPECT_EQ(parts(meter.add({8s, {vcpu(0, 2s, 0s, 6s)}}).value().all()), parts(1s, 0s, 3s));
  EXPECT_EQ(parts(meter.add({12s, {vcpu(0, 2s, 4s, 6s)}}).value().all()), parts(0s, 2s, 2s));
  EXPECT_EQ(parts(meter.average().value().all()), parts(2s, 4s, 6s));
}

TEST(Meter, AveragesEachVcpuOverItsOwnLife) {
  Meter meter;
  meter.add({0s, {vcpu(1, 0s, 0s, 0s)}});
  EXPECT_EQ(meter.add({1s, {vcpu(1, 1s, 0s, 0s), vcpu(0, 9s, 9s, 9s)}}).value().vcpus.size(), 1U);
  EXPECT_EQ(meter.add({4s, {vcpu(0, 9s, 9s, 12s)}}).value().vcpus.size(), 1U);
  const Frame average = meter.average().value();
  EXPECT_EQ(parts(average.vcpus.at(0)), parts(0s, 0s, 3s));
  EXPECT_EQ(parts(average.vcpus.at(1)), parts(1s, 0s, 0s));
}

TEST(Meter, GivesNoGainForARecordThatIsNewOrFallsOrIsAbsurd) {
  Meter meter;
  Nanos time{};
  const auto next = [&](std::optional<u64> recorded) {
    time += 1s;
    return meter.add({time, {vcpu(0, time, 0s, 0s, recorded)}}).value_or(Frame{}).all();
  };
  next(std::nullopt);
  EXPECT_EQ(next(50).record_time, 0s);
  EXPECT_EQ(next(80).record_gain, 30ns);
  EXPECT_EQ(next(10).record_time, 0s);
  EXPECT_EQ(next(~u64{0}).record_time, 0s);
  EXPECT_EQ(meter.average().value().all().record_time, 1s);
}

Frame sample_frame() {
  const pvlab_steal_record record{.steal = 0x1234, .version = 7, .flags = 2, .preempted = 1};
  return {
      4s, 4s, {{{.cpu = CpuId{0}}, 1s, 0s, 3s, 2s, 4s, record}, {{.cpu = CpuId{1}}, 2s, 2s, 0s}}};
}

TEST(View, TableHasAllThenEachVcpu) {
  EXPECT_EQ(table_view({.title = "title", .kvm_steal = true})->frame(sample_frame()), R"(title

     time  vCPU  %running   %idle     %st  %kvm-st
   4.000s   all      37.5    25.0    37.5     50.0
   4.000s     0      25.0     0.0    75.0     50.0
   4.000s     1      50.0    50.0     0.0        -
)");
}

TEST(View, TableDecodesRecordsBesideTheirBytes) {
  const std::string text = table_view({.records = true})->frame(sample_frame());
  EXPECT_THAT(text,
              HasSubstr("steal 4660 ns, version 7 (odd: being updated), flags 0x2, preempted 1"));
  EXPECT_THAT(text, HasSubstr("00: 34 12 00 00 00 00 00 00 07 00 00 00 02 00 00 00\n"));
  EXPECT_THAT(text, HasSubstr("10: 01 00"));
  EXPECT_THAT(text, HasSubstr("no record is enabled"));
}

TEST(View, CsvLeavesAbsentFiguresEmpty) {
  EXPECT_THAT(csv_view({})->frame(sample_frame()),
              testing::EndsWith("\ninterval,vcpu,4000000000,4000000000,,1,,2000000000,2000000000,"
                                "0,50.000,50.000,0.000,,,false\n"));
}

}  // namespace
}  // namespace pvlab::steal
