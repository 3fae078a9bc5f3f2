#include "played_vm.hpp"

namespace pvlab::test {
namespace {

TEST(Wait, LastsUntilAKickWhichIsThenUsedUp) {
  PlayedVm vm(2, 2);
  vm.call(0, PVLAB_CALL_WAIT);
  vm.engine.run_for(1s);
  EXPECT_TRUE(vm.waits(0));
  vm.call(1, PVLAB_CALL_KICK, {0});
  EXPECT_EQ(vm.state(0), "running");
  vm.call(0, PVLAB_CALL_WAIT);
  EXPECT_TRUE(vm.waits(0));
}

TEST(Wait, EarlierKicksAndIpisEndOneWaitBetweenThem) {
  PlayedVm vm(2, 2);
  vm.call(1, PVLAB_CALL_KICK, {0});
  vm.call(1, PVLAB_CALL_KICK, {0});
  vm.send_ipi(1, 0);
  vm.call(0, PVLAB_CALL_WAIT);
  EXPECT_EQ(vm.state(0), "running");
  vm.call(0, PVLAB_CALL_WAIT);
  EXPECT_TRUE(vm.waits(0));
}

TEST(Wait, WithAHandlerAnIpiCountsUntilItIsAcknowledged) {
  PlayedVm vm(2, 2);
  pvlab_mailbox& mailbox = vm.install_handler(0);
  mailbox.masked = 1;
  vm.send_ipi(1, 0);
  for (int wait = 0; wait < 2; ++wait) {
    vm.call(0, PVLAB_CALL_WAIT);
    EXPECT_EQ(vm.state(0), "running");
  }
  mailbox.pending = 0;
  vm.call(0, PVLAB_CALL_WAIT);
  EXPECT_TRUE(vm.waits(0));
}

TEST(Wait, ASleepEndsOnTimeOrAtAKick) {
  PlayedVm vm(2, 2);
  vm.call(0, PVLAB_CALL_SLEEP, {1000});
  vm.engine.run_for(999ns);
  EXPECT_EQ(vm.state(0), "sleeping");
  vm.engine.run_for(1ns);
  EXPECT_EQ(vm.state(0), "running");
  vm.call(0, PVLAB_CALL_SLEEP, {~u64{0}});
  EXPECT_EQ(vm.state(0), "sleeping");
  vm.call(1, PVLAB_CALL_KICK, {0});
  EXPECT_EQ(vm.state(0), "running");
}

TEST(Standstill, IsDeclaredWhenTheLastVcpuWaitsAndNotWhileOneSleeps) {
  PlayedVm vm(2, 2);
  vm.call(0, PVLAB_CALL_SLEEP, {1000});
  vm.call(1, PVLAB_CALL_WAIT);
  vm.engine.run_for(1ms);
  EXPECT_EQ(vm.end(), std::nullopt);
  vm.call(0, PVLAB_CALL_WAIT);
  EXPECT_EQ(vm.end(), VmEnd::Kind::deadlocked);
  EXPECT_TRUE(vm.hypervisor.is_over(vm.engine.now()));
}

TEST(Standstill, IsDeclaredWhenTheLastVcpuThatCouldKickFinishes) {
  PlayedVm vm(2, 2);
  vm.call(0, PVLAB_CALL_WAIT);
  vm.write(1, PVLAB_PORT_VCPU_DONE);
  EXPECT_EQ(vm.end(), VmEnd::Kind::deadlocked);
}

TEST(YieldCall, RunsEachTargetAtOnce) {
  PlayedVm vm(4, 1);
  for (const u32 step : {1, 2, 3, 3, 2, 1}) {
    const u32 target = (vm.running_on(0) + step) % 4;
    EXPECT_EQ(vm.call(vm.running_on(0), PVLAB_CALL_YIELD_TO, {target}), 0);
    EXPECT_EQ(vm.running_on(0), target);
  }
}

TEST(YieldCall, ToItselfOrToAWaitingVcpuDoesNothing) {
  PlayedVm vm(3, 1);
  vm.call(0, PVLAB_CALL_WAIT);
  const u32 yielder = vm.running_on(0);
  for (const u32 target : {0U, yielder}) {
    EXPECT_EQ(vm.call(yielder, PVLAB_CALL_YIELD_TO, {target}), 0);
    EXPECT_EQ(vm.running_on(0), yielder);
  }
  EXPECT_TRUE(vm.waits(0));
}

}  // namespace
}  // namespace pvlab::test
