// The host's timing of kicks, on a clock that only the test moves.
#include "tests/support/fake_vms.hpp"

namespace pvlab::test {
namespace {

TEST(KickWakes, LastFromTheKickUntilTheWaiterRuns) {
  FakeVms vms(one_vm(2, 2));
  for (const Nanos delay : {300us, 700us}) {
    vms.call(v1, PVLAB_CALL_WAIT);
    vms.engine.run_for(5ms);
    vms.hypervisor.preempt(v1, delay);
    vms.call(v0, PVLAB_CALL_KICK, 1);
    vms.engine.run_for(100us);
    vms.call(v0, PVLAB_CALL_KICK, 1);  // ends no wait, but is remembered
    vms.call(v1, PVLAB_CALL_WAIT);
    vms.engine.run_for(1ms);
  }
  const Recording recording = vms.finish();
  EXPECT_EQ(recording.kick_wakes[v1].count(), 2U);
  EXPECT_EQ(recording.kick_wakes[v1].latency(), 1ms);
  EXPECT_EQ(recording.kick_wakes[v0].count(), 0U);
}

TEST(KickWakes, LeaveOutIpisAndTheWarmUp) {
  FakeSettings settings = one_vm(2, 2);
  settings.warm_up = 1ms;
  FakeVms vms(settings, FakeVms::Guest::built_in);
  vms.call(v1, PVLAB_CALL_WAIT);
  vms.call(v0, PVLAB_CALL_KICK, 1);
  vms.engine.run_for(2ms);
  vms.call(v1, PVLAB_CALL_WAIT);
  EXPECT_EQ(vms.call(v0, PVLAB_CALL_SEND_IPI, 0b10), 1);
  vms.call(v1, PVLAB_CALL_WAIT);
  vms.call(v0, PVLAB_CALL_KICK, 1);
  EXPECT_EQ(vms.finish().kick_wakes[v1].count(), 1U);
}

}  // namespace
}  // namespace pvlab::test
