#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "lab/experiment/stalls/review.hpp"
#include "lab/experiment/stalls/trace.hpp"
#include "tests/support/fake_vms.hpp"

namespace pvlab::test {
namespace {

TEST(BoundedLog, KeepsTheOpeningAndTheLongestAndCountsTheRest) {
  BoundedLog<Signal> log(8);
  for (i64 i = 0; i < 100; ++i) {
    log.add({.target_absent = Nanos{i * 37 % 100}});
  }
  std::vector<i64> kept;
  for (const Signal& signal : log.entries()) {
    kept.push_back(signal.weight().count());
  }
  EXPECT_THAT(kept, testing::UnorderedElementsAre(0, 37, 94, 95, 96, 97, 98, 99));
  EXPECT_EQ(log.dropped(), 92);
}

FakeSettings long_busy_run() {
  FakeSettings settings = one_vm(4, 1);
  settings.scheduler.slice = 50us;
  settings.duration = 1s;
  settings.trace_capacity = 100;
  return settings;
}

TEST(Recorder, DoesNotGrowEvenWhileAWaitLastsTheWholeRun) {
  FakeVms vms(long_busy_run(), FakeVms::Guest::built_in);
  const Recorder& recorder = vms.instruments.recorder();
  const std::size_t room = recorder.evidence().spells.capacity();
  vms.set_activity(VcpuId{0}, Activity::waiting);
  vms.finish();
  EXPECT_GT(recorder.trace()->spells.dropped(), 4 * room);
  EXPECT_EQ(recorder.evidence().spells.capacity(), room);
  EXPECT_EQ(recorder.trace()->spells.entries().size(), 100);
}

// Times near the run's, and words from the ends of their range.
void scribble(const ExperimentMemory& memory, Random& random) {
  for (const CpuId cpu : IdRange<CpuId>(4)) {
    for (const Context context : {Context::task, Context::interrupt}) {
      std::array<u64, sizeof(Track) / sizeof(u64)> words{};
      for (u64& word : words) {
        const std::array choices{random.next(), ~u64{0} - random.below(2), random.below(4),
                                 random.below(30'000'000), random.below(30'000'000)};
        word = choices.at(random.below(choices.size()));
      }
      void* track = &memory.layout().track(memory.block(), cpu, context);
      std::memcpy(track, words.data(), sizeof words);
    }
  }
}

TEST(Review, AGuestThatForgesItsLogsStillGetsAWellFormedReport) {
  for (u64 seed = 0; seed < 20; ++seed) {
    FakeSettings settings = long_busy_run();
    settings.duration = 20ms;
    FakeVms vms(settings, FakeVms::Guest::built_in);
    Random random(seed);
    scribble(vms.experiment(VmId{0}), random);
    vms.engine.run_for(5ms);
    scribble(vms.experiment(VmId{0}), random);

    RunResult result{.config = {.trace_capacity = 100}};
    review(result, vms.finish(), &vms.instruments.recorder());
    EXPECT_LE(result.trace->history.uses.size(), 100);
    ASSERT_EQ(result.stall_report.stalls.size(), kept_wait_count);
    for (const Stall& stall : result.stall_report.stalls) {
      EXPECT_LE(stall.wait, 20ms);
      EXPECT_EQ(std::accumulate(stall.causes.begin(), stall.causes.end(), 0ns,
                                [](Nanos sum, const StallCause& each) { return sum + each.time; }),
                stall.wait);
    }
  }
}

}  // namespace
}  // namespace pvlab::test
