#include "tests/support/kvm_fixture.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;

// Within one line.
auto places(u32 vcpu, const std::string& symbol) {
  return ContainsRegex("vCPU " + std::to_string(vcpu) + "[^\n]*<" + symbol);
}

using VmEnding = SchedulerTest;
PVLAB_UNDER_EACH_SCHEDULER(VmEnding);

TEST_P(VmEnding, AVmEndsWellOnceAllItsVcpusHaveReturned) {
  config.shape = {.vms = 2, .vcpus_per_vm = 5};
  const GuestRun outcome = play_through("endings", {"return"});
  EXPECT_THAT(outcome.consoles, Each("....."));
  EXPECT_EQ(outcome.guest_exit_code, 0U);
  EXPECT_EQ(outcome.failure, "");
}

TEST_P(VmEnding, OneVcpusExitEndsThoseThatSpin) {
  config.shape.vcpus_per_vm = 4;
  for (const u32 code : {0U, 42U, 256U, 0xffffffffU}) {
    config.seed = code;
    const GuestRun outcome = play("endings", {"exit"});
    EXPECT_EQ(outcome.status, code == 0 ? RunStatus::ok : RunStatus::failed);
    EXPECT_EQ(outcome.guest_exit_code, code);
    EXPECT_EQ(outcome.failure.empty(), code == 0);
  }
}

TEST_P(VmEnding, AByteWideExitTakesOnlyThatByte) {
  EXPECT_EQ(play("endings", {"exit-byte"}).guest_exit_code, 7U);
}

TEST_P(VmEnding, OneFailedVmFailsTheRun) {
  config.shape.vms = 2;
  const GuestRun outcome = play("endings", {"exit-vm-id"});
  EXPECT_EQ(outcome.status, RunStatus::failed);
  EXPECT_EQ(outcome.guest_exit_code, 5U);
  EXPECT_THAT(outcome.failure, HasSubstr("VM 1"));
}

TEST_P(VmEnding, ASpinnerEndsAtTheTimeOutWithEachVcpusPlace) {
  config.shape.vcpus_per_vm = 2;
  config.timeout = stretched(400ms);
  const GuestRun outcome = play("endings", {"spin-and-wait"});
  EXPECT_EQ(outcome.status, RunStatus::hang);
  EXPECT_GE(outcome.elapsed, config.timeout);
  EXPECT_EQ(outcome.guest_exit_code, std::nullopt);
  EXPECT_THAT(outcome.failure, AllOf(places(0, "spin_for_ever"), places(1, "wait_for_ever"),
                                     HasSubstr("--timeout")));
}

TEST_P(VmEnding, EndlessOutputEndsAtTheTimeOut) {
  config.timeout = stretched(200ms);
  EXPECT_EQ(play("endings", {"chatter"}).status, RunStatus::hang);
}

TEST_P(VmEnding, WaitingWithNobodyToKickIsAHang) {
  config.shape.vcpus_per_vm = 2;
  const GuestRun outcome = play("endings", {"wait"});
  EXPECT_EQ(outcome.status, RunStatus::hang);
  EXPECT_THAT(outcome.failure, AllOf(places(0, "wait_for_ever"), places(1, "wait_for_ever")));
}

TEST_P(VmEnding, HaltingInRingZeroIsAHang) {
  config.ring = 0;
  config.timeout = stretched(2s);
  const GuestRun outcome = play("endings", {"halt"});
  EXPECT_EQ(outcome.status, RunStatus::hang);
  EXPECT_THAT(outcome.failure, places(0, "_start"));
}

TEST_P(VmEnding, ARequestToStopInterruptsTheRun) {
  config.shape.vcpus_per_vm = 3;
  hooks.should_stop = [&](Nanos) { return printed == 3; };
  const GuestRun outcome = play("endings", {"spin"});
  EXPECT_EQ(outcome.status, RunStatus::interrupted);
  EXPECT_EQ(outcome.console(), "...");
  EXPECT_EQ(outcome.failure, "");
}

}  // namespace
}  // namespace pvlab
