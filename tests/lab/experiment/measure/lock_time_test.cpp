#include <gmock/gmock.h>

#include "lab/experiment/measure/recording.hpp"
#include "tests/support/fake_vms.hpp"

namespace pvlab::test {
namespace {

using testing::FieldsAre;  // of LockTime: held running, held preempted, free with waiters, free
using testing::Optional;

constexpr VmId vm0{0};

// vCPU 0 is preempted for 2 ms in every 10, and the lock is sampled once in every 100 us.
FakeSettings sampled_run() {
  FakeSettings settings = one_vm(2, 2);
  settings.preemptions = {{.target = PreemptionTarget::vcpu}};
  settings.sample_count = 1000;
  return settings;
}

// Guests that have logged nothing, but for vCPU 1, which waits throughout.
class SampledLockTime : public testing::Test {
 protected:
  [[nodiscard]] std::optional<LockTime> lock_time() {
    vms.experiment(vm0).block().lock_count = 1;
    return sample_lock_time(vms.finish(), vm0);
  }

  void SetUp() override { vms.set_activity(VcpuId{1}, Activity::waiting); }

  FakeVms vms{sampled_run(), FakeVms::Guest::built_in};
};

TEST_F(SampledLockTime, AHolderIsPreemptedEvenWhereItsOwnTimesDoNotSaySo) {
  vms.set_activity(VcpuId{0}, Activity::holding);
  vms.engine.run_for(50ms);
  vms.set_activity(VcpuId{0}, Activity::outside);
  EXPECT_THAT(lock_time(), Optional(FieldsAre(0ms, Optional(10ms), 90ms, 0ms)));
}

TEST_F(SampledLockTime, ARunCutShortIsScaledToWhatItRan) {
  vms.engine.run_for(10ms);
  vms.hypervisor.cut_short(vms.engine.now());
  EXPECT_THAT(lock_time(), Optional(FieldsAre(0ms, Optional(0ms), 10ms, 0ms)));
}

TEST_F(SampledLockTime, TooFewInstantsGiveNoFigure) {
  vms.engine.run_for(9ms);
  vms.hypervisor.cut_short(vms.engine.now());
  EXPECT_FALSE(lock_time().has_value());
}

TEST(Unfinished, AHolderYetToReadItsClockHasNoTimeOfAcquisition) {
  Track track{};
  track.activity = Activity::holding;
  track.current.requested = Ticks{20};
  track.current.acquired = Ticks{10};
  EXPECT_EQ(unfinished(track).value().acquired, Ticks::never());
  track.current.acquired = Ticks{30};
  EXPECT_EQ(unfinished(track).value().acquired, Ticks{30});
}

}  // namespace
}  // namespace pvlab::test
