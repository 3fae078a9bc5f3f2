#include "locks/all.hpp"
#include "locks/native_platform.hpp"
#include "tests/support/kvm_fixture.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

// Each with its default parameters.
std::vector<Selection> all_locks() {
  std::vector<Selection> locks;
  AllLocks<NativePlatform>::for_each([&]<class L>() {
    Selection lock{.name = L::info.name, .spec = L::info.name};
    if constexpr (Tunable<L>) {
      const typename L::Settings defaults;
      std::size_t index = 0;
      for (const auto& parameter : L::Settings::parameters()) {
        lock.values.at(index++) = defaults.*parameter.member;
      }
    }
    locks.push_back(lock);
  });
  return locks;
}

VmProgram program_with(const std::string& lock) {
  const std::vector<Selection> locks = all_locks();
  const auto found = std::find_if(locks.begin(), locks.end(),
                                  [&](const Selection& each) { return each.name == lock; });
  return {locks.at(found - locks.begin()), {.name = "simple", .spec = "simple"}};
}

u64 event(const Figures& figures, Event which) {
  return figures.events.at(static_cast<std::size_t>(which));
}

void expect_parts_add_up(const RunResult& result) {
  u64 acquisitions = 0;
  for (const VcpuResult& vcpu : result.vcpus) {
    acquisitions += vcpu.acquisitions;
    EXPECT_EQ((vcpu.times.run + vcpu.times.steal + vcpu.times.halt).count(),
              result.elapsed.count());
    EXPECT_LE(vcpu.times.injected, vcpu.times.steal);
  }
  EXPECT_EQ(acquisitions, result.total.acquisitions);
  const LockTime time = result.total.lock_time.value();
  EXPECT_EQ(
      (time.held_running + time.held_preempted.value_or(0ns) + time.free_with_waiters + time.free)
          .count(),
      result.elapsed.count());
  EXPECT_EQ(time.held_preempted.has_value(), result.config.scheduler == SchedulerKind::vmm);
  const WaitTimes wait = result.total.wait.value();
  EXPECT_LE(wait.p50, wait.p99);
  EXPECT_LE(wait.p99, wait.p999);
  EXPECT_LE(wait.p999, wait.max);
}

class BuiltInGuest : public SchedulerTest {
 protected:
  BuiltInGuest() {
    config.shape.vcpus_per_vm = 2;
    config.duration = stretched(100ms);
  }

  GuestRun measure(const std::string& lock) {
    config.programs.assign(config.shape.vms, program_with(lock));
    return run();
  }

  // How much a run gets done depends on the host's load, so one that did too little is lengthened.
  template <class Predicate>
  GuestRun measure_until(const std::string& lock, Predicate is_enough) {
    const Nanos usual = config.duration;
    GuestRun outcome = measure(lock);
    while (outcome.status == RunStatus::ok && !is_enough(outcome) && config.duration < usual * 16) {
      config.duration *= 4;
      outcome = measure(lock);
    }
    config.duration = usual;
    return outcome;
  }

  GuestRun measure_progress(const std::string& lock) {
    GuestRun outcome = measure_until(lock, [](const GuestRun& each) {
      return std::all_of(each.vms.begin(), each.vms.end(),
                         [](const Figures& vm) { return vm.acquisitions > 0; });
    });
    EXPECT_EQ(outcome.status, RunStatus::ok) << outcome.failure;
    EXPECT_GT(outcome.total.acquisitions, 0U);
    EXPECT_EQ(outcome.total.violations, 0U);
    expect_parts_add_up(outcome);
    return outcome;
  }

  GuestRun inject(const std::string& lock, const PreemptionPlan& plan) {
    config.preemptions = {plan};
    GuestRun outcome = measure_until(lock, [](const GuestRun& each) {
      const InjectionCounts& hits = each.total.injected;
      return hits.holder + hits.waiter + hits.outside >= 3;
    });
    EXPECT_EQ(outcome.status, RunStatus::ok) << outcome.failure;
    const InjectionCounts& counts = outcome.total.injected;
    EXPECT_EQ(counts.holder + counts.waiter + counts.outside + counts.missed,
              outcome.config.duration / plan.every);
    expect_parts_add_up(outcome);
    return outcome;
  }
};
PVLAB_UNDER_EACH_SCHEDULER(BuiltInGuest);

TEST_P(BuiltInGuest, EveryLockMakesProgressAndExcludes) {
  for (const Selection& lock : all_locks()) {
    if (lock.name != "broken") {
      SCOPED_TRACE(lock.name);
      const GuestRun outcome = measure_progress(lock.name);
      EXPECT_EQ(outcome.elapsed, outcome.config.duration);
    }
  }
}

TEST_P(BuiltInGuest, TheBrokenLockIsCaught) {
  config.hold = 5us;
  const GuestRun outcome = measure_until("broken", [](const GuestRun&) { return false; });
  EXPECT_EQ(outcome.status, RunStatus::violation);
  EXPECT_GT(outcome.total.violations, 0U);
  EXPECT_THAT(outcome.failure, HasSubstr("broken"));
}

TEST_P(BuiltInGuest, ALoneVcpuIsFairAndNeverQueues) {
  config.shape.vcpus_per_vm = 1;
  const GuestRun outcome = measure_progress("qspinlock");
  EXPECT_EQ(outcome.total.fairness, 1.0);
  EXPECT_EQ(event(outcome.total, Event::lock_pending), 0U);
  EXPECT_EQ(event(outcome.total, Event::lock_slowpath), 0U);
}

TEST_P(BuiltInGuest, HolderInjectionsLandOnTheHolder) {
  const GuestRun outcome = inject("ticket", {.target = PreemptionTarget::holder});
  EXPECT_GT(outcome.total.injected.holder, 0U);
  EXPECT_EQ(outcome.total.injected.waiter + outcome.total.injected.outside, 0U);
  if (GetParam() == SchedulerKind::vmm) {
    EXPECT_GT(outcome.total.lock_time.value().held_preempted.value(), 0ns);
  }
}

TEST_P(BuiltInGuest, WaiterInjectionsLandOnAWaiter) {
  config.hold = 5us;
  for (const char* lock : {"tas", "ticket"}) {
    const InjectionCounts counts =
        inject(lock, {.target = PreemptionTarget::waiter}).total.injected;
    EXPECT_GT(counts.waiter, 0U) << lock;
    EXPECT_EQ(counts.holder + counts.outside, 0U) << lock;
  }
}

TEST_P(BuiltInGuest, HeadInjectionsLandOnAWaiter) {
  config.shape.vcpus_per_vm = 4;
  config.hold = 5us;
  const InjectionCounts counts =
      inject("qspinlock", {.target = PreemptionTarget::head}).total.injected;
  EXPECT_GT(counts.waiter, 0U);
  EXPECT_EQ(counts.holder + counts.outside, 0U);
}

TEST_P(BuiltInGuest, WithNoWaiterEveryWaiterInjectionIsMissed) {
  config.shape.vcpus_per_vm = 1;
  config.preemptions = {{.target = PreemptionTarget::waiter}};
  const InjectionCounts counts = measure("ticket").total.injected;
  EXPECT_EQ(counts.missed, config.duration / 10ms);
  EXPECT_EQ(counts.holder + counts.waiter + counts.outside, 0U);
}

TEST_P(BuiltInGuest, OnlyTheNamedVcpuIsPreempted) {
  const GuestRun outcome = inject("tas", {.target = PreemptionTarget::vcpu, .vcpu = CpuId{1}});
  EXPECT_EQ(outcome.vcpus.at(0).times.injected, 0ns);
  EXPECT_GT(outcome.vcpus.at(1).times.injected, 0ns);
}

TEST_P(BuiltInGuest, ACollapsedLockIsAResult) {
  config.shape.vcpus_per_vm = 32;
  config.cpus.resize(1);
  config.hold = 5us;
  const GuestRun outcome = measure("ticket");
  EXPECT_EQ(outcome.status, RunStatus::ok) << outcome.failure;
  EXPECT_EQ(outcome.elapsed, config.duration);
  EXPECT_THAT(outcome.vcpus, SizeIs(32));
  expect_parts_add_up(outcome);
}

TEST_P(BuiltInGuest, AHolderThatNeverComesBackLeavesWaitsThatCount) {
  config.preemptions = {{.target = PreemptionTarget::holder, .length = 1h}};
  const GuestRun outcome =
      measure_until("ticket", [](const GuestRun& each) { return each.total.injected.holder > 0; });
  EXPECT_EQ(outcome.status, RunStatus::ok) << outcome.failure;
  EXPECT_EQ(outcome.total.injected.holder, 1U);
  EXPECT_GT(outcome.total.wait.value().max, 0ns);
  expect_parts_add_up(outcome);
}

TEST_P(BuiltInGuest, EachVmHasItsOwnFigures) {
  config.shape = {.vms = 3, .vcpus_per_vm = 1};
  config.preemptions = {{.target = PreemptionTarget::holder, .vm = VmId{1}}};
  const GuestRun outcome = measure_progress("tas");
  ASSERT_THAT(outcome.vms, SizeIs(3));
  for (const VmId vm : outcome.vms.ids()) {
    const InjectionCounts& counts = outcome.vms[vm].injected;
    EXPECT_EQ(outcome.vcpus.at(number(vm)).vm, vm);
    EXPECT_EQ(outcome.vms[vm].acquisitions, outcome.vcpus.at(number(vm)).acquisitions);
    EXPECT_EQ(counts.holder + counts.missed > 0, vm == VmId{1});
  }
}

TEST_P(BuiltInGuest, RunsInRingZero) {
  config.ring = 0;
  expect_parts_add_up(measure_progress("ticket"));
}

TEST_P(BuiltInGuest, AnInterruptedRunKeepsWhatItMeasured) {
  config.duration = stretched(5s);
  hooks.should_stop = [](Nanos since_launch) { return since_launch > stretched(500ms); };
  const GuestRun outcome = measure("tas");
  EXPECT_EQ(outcome.status, RunStatus::interrupted);
  EXPECT_GT(outcome.total.acquisitions, 0U);
  EXPECT_LT(outcome.elapsed, config.duration);
  expect_parts_add_up(outcome);
}

}  // namespace
}  // namespace pvlab
