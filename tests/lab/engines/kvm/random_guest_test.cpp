#if PVLAB_HAS_KVM

#include <numeric>

#include "tests/support/kvm_fixture.hpp"

namespace pvlab {
namespace {

using RandomGuest = SchedulerTest;

TEST_P(RandomGuest, EndsInAnExitAReportedCrashOrAReportedHang) {
  config.image = {test_guest("random_calls")};
  config.shape.vcpus_per_vm = 6;
  config.timeout = stretched(50ms);
  config.switches = {true, true, true, true};
  config.preemptions = {{.target = PreemptionTarget::random, .every = 1ms, .length = 200us}};
  u64 calls = 0;
  // A slow host gets through fewer calls before each time-out, and so takes more seeds.
  for (config.seed = 1; config.seed <= 30 || calls < 3000; ++config.seed) {
    SCOPED_TRACE("seed " + std::to_string(config.seed));
    const GuestRun outcome = run();
    ASSERT_THAT(outcome.status, testing::AnyOf(RunStatus::ok, RunStatus::failed, RunStatus::crash,
                                               RunStatus::hang));
    ASSERT_EQ(outcome.failure.empty(), outcome.status == RunStatus::ok);
    ASSERT_LE(outcome.elapsed, config.timeout);
    ASSERT_LT(config.seed, 1000U) << "the guest hardly gets to make calls";
    const auto exits = outcome.total.exits.begin();
    calls = std::accumulate(exits + static_cast<int>(ExitReason::send_ipi),
                            exits + static_cast<int>(ExitReason::other_call) + 1, calls);
  }
}

PVLAB_UNDER_EACH_SCHEDULER(RandomGuest);

}  // namespace
}  // namespace pvlab

#endif
