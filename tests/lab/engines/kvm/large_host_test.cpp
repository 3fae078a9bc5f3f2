// What matters on a host with many CPUs, as far as any host can show it.
#include <linux/mempolicy.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <thread>

#include "lab/engines/kvm/guests.hpp"
#include "lab/engines/kvm/host_checks.hpp"
#include "lab/options/resolve.hpp"
#include "tests/support/kvm_fixture.hpp"

namespace pvlab {
namespace {

u64 exits_for(const RunResult& result, ExitReason reason) {
  return result.total.exits.at(static_cast<std::size_t>(reason));
}

using LocalExits = SchedulerTest;
PVLAB_UNDER_EACH_SCHEDULER(LocalExits);

TEST_P(LocalExits, TakeNoMutexAndAreCounted) {
  config.switches.yield_on_spin = true;
  config.shape.vms = static_cast<u32>(config.cpus.size());
  const GuestRun outcome = play_through("local_exits", {"nothing"});
  for (const ExitReason reason :
       {ExitReason::console, ExitReason::other_call, ExitReason::spin, ExitReason::yield}) {
    EXPECT_EQ(exits_for(outcome, reason), 500 * config.shape.vms);
  }
  EXPECT_THAT(outcome.noise.value().mutex.value().acquisitions,
              testing::AllOf(testing::Gt(0), testing::Lt(20)));
}

TEST_P(LocalExits, StillDeliverAPendingIpi) { play_through("local_exits", {"pending"}); }

using HypervisorMutex = KvmTest;

TEST_F(HypervisorMutex, IsTakenByAYieldThatHasATarget) {
  config.switches.yield_on_spin = true;
  config.shape.vcpus_per_vm = 2;
  config.cpus.resize(1);
  config.slice = 1h;
  for (const char* scenario : {"spin", "yield"}) {
    EXPECT_GE(play_through("local_exits", {scenario}).noise.value().mutex.value().acquisitions,
              999);
  }
}

class SlowHypervisor : public Hypervisor {
 public:
  using Hypervisor::Hypervisor;

  i64 call(VcpuId vcpu, u64 call_number, CallArguments arguments, Instant now) override {
    std::this_thread::sleep_for(20us);
    return Hypervisor::call(vcpu, call_number, arguments, now);
  }
};

TEST_F(HypervisorMutex, HasItsWaitsMeasured) {
  hooks.make_hypervisor = [](HypervisorSettings settings, const auto& vms, Mechanism& mechanism) {
    return std::make_unique<SlowHypervisor>(std::move(settings), vms, mechanism);
  };
  config.scheduler = SchedulerKind::host;
  config.shape.vcpus_per_vm = 2;
  const GuestRun outcome = play_through("local_exits", {"nothing"});
  const MutexUse use = outcome.noise.value().mutex.value();
  EXPECT_GT(use.wait, 0ns);
  EXPECT_DOUBLE_EQ(use.wait_share, in_seconds(use.wait) / in_seconds(outcome.elapsed) / 2);
}

class BootedVms : public KvmTest {
 protected:
  IdVector<VmId, kvm::BootedVm> boot() {
    config.image = {test_guest("local_exits"), {"nothing"}};
    return kvm::boot_vms(config, IdVector<VmId, kvm::BootImage>(
                                     1, kvm::boot_image(config, kvm::image_of(config, VmId{0}))));
  }
};

TEST_F(BootedVms, HaveNoPauseExitsInRing3) {
  EXPECT_FALSE(boot().front().vm.may_exit_on_pause());
  config.ring = 0;
  EXPECT_TRUE(boot().front().vm.may_exit_on_pause());
}

TEST_F(BootedVms, HaveTheirMemoryOnTheNodeOfTheirCpus) {
  int policy = 0;
  if (syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL) != 0 ||
      policy != MPOL_DEFAULT) {
    GTEST_SKIP() << "this process may not choose a memory policy";
  }
  config.cpus.resize(1);
  const IdVector<VmId, kvm::BootedVm> vms = boot();
  for (const std::span<std::byte> mapping : vms.front().vm.mappings()) {
    std::array<u64, 16> nodes{};
    ASSERT_EQ(syscall(SYS_get_mempolicy, &policy, nodes.data(), 1025UL, &mapping.back(),
                      long{MPOL_F_ADDR}),
              0);
    EXPECT_EQ(policy, MPOL_PREFERRED);
    const u32 node = number(node_of(config.cpus.front()));
    EXPECT_EQ(nodes.at(node / 64), u64{1} << node % 64);
  }
}

TEST_F(BootedVms, AreRefusedIfOneClockIsOff) {
  config.shape.vcpus_per_vm = 2;
  for (const i64 offset : {0, 3'000'000, -3'000'000}) {
    IdVector<VmId, kvm::BootedVm> vms = boot();
    const kvm::Vcpu& second = vms.front().vm.vcpu(CpuId{1});
    const kvm_device_attr attribute{.group = KVM_VCPU_TSC_CTRL,
                                    .attr = KVM_VCPU_TSC_OFFSET,
                                    .addr = reinterpret_cast<u64>(&offset)};
    i64 taken = 0;
    kvm_device_attr question = attribute;
    question.addr = reinterpret_cast<u64>(&taken);
    if (ioctl(second.file().get(), KVM_SET_DEVICE_ATTR, &attribute) != 0 ||
        ioctl(second.file().get(), KVM_GET_DEVICE_ATTR, &question) != 0 || taken != offset) {
      GTEST_SKIP() << "this KVM cannot offset a vCPU's clock";
    }
    kvm::Vmm vmm(config, std::move(vms));
    ExperimentBlock block;
    Recording recording{.shape = config.shape, .scale = vmm.scale()};
    recording.experiments.push_back({block, {2, 0}});
    const auto check = [&] { kvm::require_shared_clock(vmm, recording); };
    if (offset == 0) {
      EXPECT_NO_THROW(check());
    } else {
      EXPECT_THAT(check, testing::ThrowsMessage<HostError>(testing::ContainsRegex(
                             offset > 0 ? "vCPU 1 .* ahead" : "vCPU 1 .* behind")));
    }
  }
}

using BusyCpu = SchedulerTest;
PVLAB_UNDER_EACH_SCHEDULER(BusyCpu);

// More load can only raise the share.
TEST_P(BusyCpu, ShowsAsLostTime) {
  const std::vector cpus{config.cpus.front()};
  std::vector<std::jthread> rivals;
  for (int count = 0; count < 3; ++count) {
    rivals.emplace_back([&](const std::stop_token& stop) {
      run_only_on(cpus);
      while (!stop.stop_requested()) {
      }
    });
  }
  config =
      resolve(
          {{{"lock", "pv-qspinlock"}, {"vcpus", "2"}, {"duration", "200ms"}, {"timeout", "60s"}}},
          cpus)
          .config;
  config.scheduler = GetParam();
  EXPECT_GT(run().noise.value().lost_share, 0.05);
}

}  // namespace
}  // namespace pvlab
