#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/fake_vms.hpp"
#include "tests/vmm/hypervisor/fake_engine.hpp"

namespace pvlab::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;  // of InjectionCounts: holder, waiter, outside, missed

constexpr VmId vm0{0};

std::vector<Instant> dues(const PreemptionPlan& plan, Interval window, u64 seed = 1) {
  std::vector<Instant> all;
  for (Timetable timetable(plan, window, 4, Random(seed)); timetable.due() != never;
       timetable.advance()) {
    all.push_back(timetable.due());
  }
  return all;
}

// 2 ms in every 10, for 100 ms.
FakeSettings with_plan(FakeSettings settings, PreemptionTarget target) {
  settings.preemptions = {{.target = target, .vcpu = CpuId{1}}};
  return settings;
}

TEST(Timetable, PeriodicPreemptionsFallInTheMiddleOfEachPeriodOfTheWindow) {
  EXPECT_THAT(dues({}, {Instant{20ms}, Instant{55ms}}),
              ElementsAre(Instant{25ms}, Instant{35ms}, Instant{45ms}));
}

TEST(Timetable, RandomTimesFollowTheSeedAndArePoisson) {
  const PreemptionPlan plan{.random_times = true};
  const Interval window{Instant{}, Instant{100s}};
  const std::vector<Instant> times = dues(plan, window);
  EXPECT_EQ(times, dues(plan, window));
  EXPECT_NE(times, dues(plan, window, 2));
  EXPECT_NEAR(static_cast<double>(times.size()), 10'000, 400);
  double long_gaps = 0;
  for (std::size_t i = 1; i < times.size(); ++i) {
    long_gaps += times[i] - times[i - 1] > plan.every ? 1 : 0;
  }
  EXPECT_NEAR(long_gaps / static_cast<double>(times.size()), std::exp(-1), 0.02);
}

TEST(Injector, AClaimSuspendsTheClaimantOncePerArming) {
  FakeVms vms(with_plan(one_vm(2, 2), PreemptionTarget::holder), FakeVms::Guest::built_in);
  vms.set_activity(v0, Activity::holding);
  for (int period = 0; period < 10; ++period) {
    EXPECT_FALSE(vms.pass(v0, ProbePoint::holder));
    vms.engine.run_for(5ms);
    EXPECT_FALSE(vms.pass(v0, ProbePoint::waiter));
    EXPECT_TRUE(vms.pass(v0, ProbePoint::holder));
    EXPECT_FALSE(vms.pass(v1, ProbePoint::holder));
    EXPECT_FALSE(vms.engine.place_of(v0));
    vms.engine.run_for(5ms);
  }
  vms.finish();
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(10, 0, 0, 0));
  EXPECT_THAT(vms.times(0), FieldsAre(80ms, 20ms, 0ms, 20ms));
  EXPECT_THAT(vms.times(1), FieldsAre(100ms, 0ms, 0ms, 0ms));
}

TEST(Injector, CountsByTheStateThatTheVcpuWasReallyIn) {
  for (const PreemptionTarget target : {PreemptionTarget::holder, PreemptionTarget::vcpu}) {
    FakeSettings settings = with_plan(one_vm(2, 2), target);
    settings.duration = 50ms;
    FakeVms vms(settings, FakeVms::Guest::built_in);
    const auto period_spent = [&](Activity task, Activity interrupt) {
      vms.set_activity(v1, task);
      vms.set_activity(v1, interrupt, Context::interrupt);
      vms.engine.run_for(5ms);
      vms.pass(v1, ProbePoint::holder);
      vms.engine.run_for(5ms);
    };
    period_spent(Activity::holding, Activity::outside);
    period_spent(Activity::waiting, Activity::holding);
    period_spent(Activity::waiting, Activity::outside);
    period_spent(Activity::releasing, Activity::outside);
    period_spent(Activity::outside, Activity::outside);
    vms.finish();
    EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(2, 1, 2, 0));
  }
}

TEST(Injector, AnArmingThatNobodyClaimsBeforeTheNextIsMissed) {
  FakeVms vms(with_plan(one_vm(2, 2), PreemptionTarget::waiter), FakeVms::Guest::built_in);
  vms.set_activity(v0, Activity::waiting);
  vms.engine.run_for(36ms);
  EXPECT_TRUE(vms.pass(v0, ProbePoint::waiter));
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(0, 1, 0, 3));
  EXPECT_FALSE(vms.pass(v1, ProbePoint::waiter));
  vms.finish();
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(0, 1, 0, 9));
}

TEST(Injector, ARunCutShortMissesOnlyWhatWasDue) {
  FakeVms vms(with_plan(one_vm(1, 1), PreemptionTarget::head), FakeVms::Guest::built_in);
  vms.engine.run_for(30ms);
  vms.hypervisor.cut_short(vms.engine.now());
  vms.finish();
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(0, 0, 0, 3));
}

TEST(Injector, APreemptionOfAHaltedVcpuIsMissed) {
  FakeVms vms(with_plan(one_vm(2, 2), PreemptionTarget::vcpu));
  vms.engine.run_for(20ms);
  vms.call(v1, PVLAB_CALL_WAIT);
  vms.finish();
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(0, 0, 2, 8));
  EXPECT_THAT(vms.times(1), FieldsAre(16ms, 4ms, 80ms, 4ms));
}

TEST(Injector, ANamedVcpuIsOffForEachPreemptionEvenIfItWasQueued) {
  FakeVms vms(with_plan(one_vm(3, 1), PreemptionTarget::vcpu));
  while (vms.engine.now() < Instant{100ms}) {
    const Nanos phase = vms.engine.now().time_since_epoch() % 10ms;
    EXPECT_FALSE(phase >= 5ms && phase < 7ms && vms.engine.place_of(v1));
    vms.engine.run_for(100us);
  }
  vms.finish();
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(0, 0, 10, 0));
}

TEST(Injector, RandomPreemptsOneVcpuEachTimeAndAllAlike) {
  FakeSettings settings = with_plan(one_vm(4, 4), PreemptionTarget::random);
  settings.duration = 10s;
  FakeVms vms(settings);
  vms.finish();
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(0, 0, 1000, 0));
  Nanos total{};
  for (u32 vcpu = 0; vcpu < 4; ++vcpu) {
    EXPECT_NEAR(in_seconds(vms.times(vcpu).injected), 0.5, 0.1);
    total += vms.times(vcpu).injected;
  }
  EXPECT_EQ(total, 2s);
}

TEST(Injector, APlanForOneVmSparesTheOther) {
  FakeSettings settings = with_plan(one_vm(4, 4), PreemptionTarget::vcpu);
  settings.shape = {2, 2};
  settings.preemptions.front().vm = VmId{1};
  FakeVms vms(settings);
  vms.finish();
  EXPECT_THAT(vms.instruments.injections(vm0), FieldsAre(0, 0, 0, 0));
  EXPECT_THAT(vms.instruments.injections(VmId{1}), FieldsAre(0, 0, 10, 0));
  EXPECT_EQ(vms.times(3).injected, 20ms);
}

}  // namespace
}  // namespace pvlab::test
