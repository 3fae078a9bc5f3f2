#include "played_vm.hpp"

namespace pvlab::test {
namespace {

TEST(Offline, EndsOnlyByTheOnlineCall) {
  PlayedVm vm(2, 2);
  EXPECT_EQ(vm.call(0, PVLAB_CALL_ONLINE, {1}), 1);
  vm.call(1, PVLAB_CALL_OFFLINE);
  EXPECT_EQ(vm.send_ipi(0, 1), 0);
  vm.write(0, PVLAB_PORT_IPI_SEND, 1U << 16U);
  vm.call(0, PVLAB_CALL_KICK, {1});
  vm.call(0, PVLAB_CALL_YIELD_TO, {1});
  vm.engine.run_for(1s);
  EXPECT_EQ(vm.engine.place_of(VcpuId{1}), std::nullopt);
  EXPECT_EQ(vm.call(0, PVLAB_CALL_ONLINE, {1}), 0);
  EXPECT_EQ(vm.state(1), "running");
  EXPECT_EQ(vm.hypervisor.sample(vm.engine.now()).vcpus[VcpuId{1}].times.halt, 1s);
}

TEST(Offline, TheOnlineCallDoesNotEndAWait) {
  PlayedVm vm(2, 2);
  vm.call(1, PVLAB_CALL_WAIT);
  EXPECT_EQ(vm.call(0, PVLAB_CALL_ONLINE, {1}), 1);
  EXPECT_TRUE(vm.waits(1));
}

TEST(Offline, AKickIsKeptForTheNextWait) {
  PlayedVm vm(2, 2);
  vm.call(1, PVLAB_CALL_OFFLINE);
  vm.call(0, PVLAB_CALL_KICK, {1});
  vm.call(0, PVLAB_CALL_ONLINE, {1});
  vm.call(1, PVLAB_CALL_WAIT);
  EXPECT_EQ(vm.state(1), "running");
}

TEST(Offline, ComingOnlineInterruptsOnlyForActionsThatWereSent) {
  PlayedVm vm(2, 2);
  pvlab_mailbox& mailbox = vm.install_handler(1);
  const auto is_interrupted_after = [&](auto send) {
    mailbox = {};
    vm.call(1, PVLAB_CALL_OFFLINE);
    send();
    vm.call(0, PVLAB_CALL_ONLINE, {1});
    return vm.hypervisor.take_upcall(VcpuId{1}).has_value();
  };
  EXPECT_FALSE(is_interrupted_after([] {}));
  EXPECT_TRUE(is_interrupted_after([&] { mailbox.actions = 4; }));
  EXPECT_TRUE(is_interrupted_after([&] { vm.write(0, PVLAB_PORT_IPI_SEND, 1U << 16U | 3U); }));
  EXPECT_EQ(vm.hypervisor.read_port(VcpuId{1}, PVLAB_PORT_IPI_STATUS, vm.engine.now()), 8U);
}

TEST(Offline, TheVmEndsWellIfTheRestFinishAndHangsIfAllAreOffline) {
  PlayedVm finished(2, 2);
  finished.call(0, PVLAB_CALL_OFFLINE);
  finished.write(1, PVLAB_PORT_VCPU_DONE);
  EXPECT_EQ(finished.end(), VmEnd::Kind::exited);

  PlayedVm abandoned(2, 2);
  abandoned.call(0, PVLAB_CALL_OFFLINE);
  abandoned.call(1, PVLAB_CALL_OFFLINE);
  EXPECT_EQ(abandoned.end(), VmEnd::Kind::deadlocked);
}

}  // namespace
}  // namespace pvlab::test
