// Each host switch, on and off, in one scene.
#include <set>

#include "played_vm.hpp"

namespace pvlab::test {
namespace {

class Switch : public testing::TestWithParam<bool> {
 protected:
  const bool on = GetParam();
};

TEST_P(Switch, HaltPollingFollowsShortWaits) {
  PlayedVm vm(2, 2, {.halt_polling = on});
  for (const Nanos window : {0us, 10us, 20us, 40us, 80us, 160us, 200us, 200us}) {
    vm.call(0, PVLAB_CALL_WAIT);
    EXPECT_EQ(vm.engine.on(0).poll_until - vm.engine.now(), on ? window : 0ns);
    vm.engine.run_for(190us);
    vm.call(1, PVLAB_CALL_KICK, {0});
  }
}

TEST_P(Switch, YieldOnSpinTriesThePreemptedVcpusInTurn) {
  PlayedVm vm(4, 1, {.yield_on_spin = on});
  vm.call(3, PVLAB_CALL_WAIT);
  std::set<u32> ran;
  for (int spin = 0; spin < 3; ++spin) {
    vm.call(vm.running_on(0), PVLAB_CALL_SPIN_EXIT);
    ran.insert(vm.running_on(0));
  }
  EXPECT_EQ(ran.size(), on ? 3U : 1U);
  EXPECT_TRUE(vm.waits(3));
}

TEST_P(Switch, BoostOnInterruptMakesAJustWokenVcpuACandidate) {
  PlayedVm vm(2, 1, {.yield_on_spin = true, .boost_on_interrupt = on});
  vm.engine.run_until_running(VcpuId{1});
  vm.engine.run_for(1ms);  // so that it is not owed the pCPU when it wakes
  vm.call(1, PVLAB_CALL_WAIT);
  vm.send_ipi(0, 1);
  ASSERT_EQ(vm.running_on(0), 0U);
  vm.call(0, PVLAB_CALL_SPIN_EXIT);
  EXPECT_EQ(vm.running_on(0), on ? 1U : 0U);
}

TEST_P(Switch, BoostOnKickYieldsToTheTarget) {
  PlayedVm vm(2, 1, {.boost_on_kick = on});
  vm.engine.run_until_running(VcpuId{1});
  vm.engine.run_for(1ms);  // as above
  vm.call(1, PVLAB_CALL_WAIT);
  vm.call(0, PVLAB_CALL_KICK, {1});
  EXPECT_EQ(vm.running_on(0), on ? 1U : 0U);
}

TEST_P(Switch, FairYieldRunsTheTargetOnItsOwnPcpu) {
  PlayedVm vm(4, 2, {.fair_yield = on});
  const u32 yielder = vm.running_on(0);
  const u32 target = vm.running_on(1) ^ 2U;  // the other vCPU of that pCPU
  vm.call(yielder, PVLAB_CALL_YIELD_TO, {target});
  EXPECT_EQ(vm.running_on(on ? 1 : 0), target);
  EXPECT_NE(vm.running_on(0), yielder);
}

TEST_P(Switch, FairYieldRefusesATargetThatIsFarAhead) {
  PlayedVm vm(2, 1, {.fair_yield = on});
  vm.engine.run_until_running(VcpuId{1});
  // Given all that it asks for, vCPU 1 gains 0.5 ms a round.
  int granted = 0;
  for (int round = 0; round < 20; ++round) {
    vm.engine.run_for(500us);
    vm.call(1, PVLAB_CALL_YIELD_TO, {0});
    vm.call(0, PVLAB_CALL_YIELD_TO, {1});
    if (vm.running_on(0) != 1) {
      break;
    }
    ++granted;
  }
  EXPECT_EQ(granted < 20, on);
}

TEST_P(Switch, MaskedHaltLeavesAWaitToTheKick) {
  PlayedVm vm(2, 2, {.masked_halt = on});
  pvlab_mailbox& mailbox = vm.install_handler(1);
  mailbox.masked = 1;
  vm.call(1, PVLAB_CALL_WAIT);
  vm.send_ipi(0, 1);
  EXPECT_EQ(vm.waits(1), on);
  if (on) {
    vm.call(0, PVLAB_CALL_KICK, {1});
  }
  ASSERT_EQ(vm.state(1), "running");
  ASSERT_NE(mailbox.pending, 0U);
  vm.call(1, PVLAB_CALL_WAIT);
  EXPECT_EQ(vm.waits(1), on);
}

TEST_P(Switch, MaskedHaltSparesUnmaskedWaitsAndSleeps) {
  PlayedVm vm(3, 3, {.masked_halt = on});
  vm.install_handler(1);
  vm.install_handler(2).masked = 1;
  vm.call(1, PVLAB_CALL_WAIT);
  vm.call(2, PVLAB_CALL_SLEEP, {1'000'000'000});
  for (const u32 target : {1U, 2U}) {
    vm.send_ipi(0, target);
    EXPECT_EQ(vm.state(target), "running");
  }
}

INSTANTIATE_TEST_SUITE_P(, Switch, testing::Bool(),
                         [](const auto& setting) { return setting.param ? "on" : "off"; });

}  // namespace
}  // namespace pvlab::test
