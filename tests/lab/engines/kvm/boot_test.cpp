#include <algorithm>

#include "tests/support/kvm_fixture.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::ThrowsMessage;

constexpr u64 mebibyte = u64{1} << 20U;

class Boot : public SchedulerTest {
 protected:
  void expect_each_vcpu_starts_once(u32 count) {
    config.shape.vcpus_per_vm = count;
    const GuestRun outcome = play_through("boot", {"arrivals"});
    ASSERT_THAT(outcome.values("times"), AllOf(SizeIs(count), Each(1)));
    EXPECT_THAT(outcome.values("count"), Each(count));
    EXPECT_THAT(outcome.vcpus, SizeIs(count));

    std::vector<i64> stacks = outcome.values("stack");
    std::sort(stacks.begin(), stacks.end());
    const std::vector<i64> locals = outcome.values("local");
    for (u32 id = 0; id < count; ++id) {
      EXPECT_EQ(stacks.at(id) % 16, 8) << "as after a call";
      EXPECT_GE(stacks.at(id) - (id == 0 ? 0 : stacks[id - 1]), 16 * 1024);
      EXPECT_EQ(locals.at(id), 1000 + 2 * id) << "thread-local variables are its own";
    }
    EXPECT_EQ(outcome.value("local_address") % 256, 0);
  }
};
PVLAB_UNDER_EACH_SCHEDULER(Boot);

TEST_P(Boot, OneVcpu) { expect_each_vcpu_starts_once(1); }

TEST_P(Boot, TheMostVcpus) { expect_each_vcpu_starts_once(PVLAB_MAX_VCPUS); }

TEST_P(Boot, SeveralVcpusInRingZero) {
  config.ring = 0;
  expect_each_vcpu_starts_once(3);
}

TEST_P(Boot, InfoDescribesEachVm) {
  config.shape = {.vms = 3, .vcpus_per_vm = 4};
  config.nodes = 2;
  config.memory_bytes = 48 * mebibyte;
  config.seed = 77;
  const GuestRun outcome = play_through("boot", {"info"});
  for (const VmId vm : outcome.consoles.ids()) {
    EXPECT_EQ(outcome.value("version", vm), PVLAB_BOOT_INFO_VERSION);
    EXPECT_EQ(outcome.value("size", vm), sizeof(pvlab_boot_info));
    EXPECT_EQ(outcome.value("hypervisor", vm), GetParam() == SchedulerKind::vmm
                                                   ? PVLAB_HYPERVISOR_KVM_VMM_SCHEDULER
                                                   : PVLAB_HYPERVISOR_KVM_HOST_SCHEDULER);
    EXPECT_EQ(outcome.value("vm_id", vm), number(vm));
    EXPECT_EQ(outcome.value("vcpu_count", vm), 4);
    EXPECT_EQ(outcome.value("node_count", vm), 2);
    EXPECT_THAT(outcome.values("node", vm), ElementsAre(0, 0, 1, 1));
    EXPECT_GT(outcome.value("tsc_hz", vm), 100'000'000);
    EXPECT_LT(outcome.value("tsc_hz", vm), 10'000'000'000);
    EXPECT_EQ(outcome.value("ram_bytes", vm), 48 * mebibyte);
    EXPECT_EQ(outcome.value("experiment", vm), 0);
  }
  EXPECT_EQ(outcome.value("seed"), 77);
}

using BootContract = KvmTest;

TEST_F(BootContract, AHiddenHypervisorIsAbsent) {
  config.hidden.add(Feature::hypervisor);
  EXPECT_EQ(play_through("boot", {"info"}).value("hypervisor"), PVLAB_HYPERVISOR_NONE);
}

TEST_F(BootContract, ArgumentsArriveAsGiven) {
  const GuestRun outcome = play_through("boot", {"arguments", "", "two words", "µs"});
  EXPECT_EQ(outcome.console(), config.image->path.string() + "|arguments||two words|µs|null");
}

TEST_F(BootContract, ArgumentsThatDoNotFitAreRefused) {
  EXPECT_THAT([&] { play("boot", {std::string(mebibyte, 'x')}); },
              ThrowsMessage<InputError>(HasSubstr("arguments")));
}

TEST_F(BootContract, EachVmHasZeroedRamOfItsOwn) {
  config.shape.vms = 2;
  config.memory_bytes = 9 * mebibyte + 4096;
  const GuestRun outcome = play_through("boot", {"memory"});
  for (const VmId vm : outcome.consoles.ids()) {
    EXPECT_EQ(outcome.value("bss", vm), 0);
    EXPECT_EQ(outcome.value("free", vm), 0);
    EXPECT_EQ(outcome.value("data", vm), 1234);
    EXPECT_EQ(outcome.value("local", vm), 1000);
    EXPECT_EQ(outcome.value("last_byte", vm), 1);
    EXPECT_GE(outcome.value("free_start", vm), outcome.value("image_end", vm));
    EXPECT_GT(outcome.value("free_end", vm), outcome.value("free_start", vm));
  }
}

TEST_F(BootContract, TheLargestRamHoldsTheStacks) {
  config.memory_bytes = largest_memory_bytes;
  EXPECT_THAT(play_through("boot", {"arrivals"}).values("local"), ElementsAre(1000));
}

TEST_F(BootContract, StartsInTheRingAskedFor) {
  for (const u32 ring : {3, 0}) {
    config.ring = ring;
    const GuestRun outcome = play_through("boot", {"cpu"});
    EXPECT_EQ(outcome.value("ring"), ring);
    EXPECT_EQ(outcome.value("direction_flag"), 0);
  }
}

TEST_F(BootContract, FloatingPointIsAsCExpectsIt) {
  const GuestRun outcome = play_through("boot", {"sse"});
  EXPECT_EQ(outcome.value("root"), 12);
  EXPECT_EQ(outcome.value("mxcsr"), 0x1f80);
  EXPECT_EQ(outcome.value("x87_control"), 0x37f);
}

TEST_F(BootContract, TheConsoleIsReadyAndPassesEveryByte) {
  using namespace std::string_literals;
  for (const u32 ring : {3, 0}) {
    config.ring = ring;
    EXPECT_EQ(play_through("boot", {"console"}).console(), "a\0\xff\r\nready"s);
  }
}

TEST_F(BootContract, AnImageTooBigForRamRunsWithMore) {
  EXPECT_THAT([&] { play("big_bss", {}); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("too big"), HasSubstr("--memory"))));
  config.memory_bytes = 128 * mebibyte;
  EXPECT_EQ(play_through("big_bss", {}).value("last"), 7);
}

TEST_F(BootContract, AMissingImageIsBadInput) {
  EXPECT_THAT([&] { play("absent", {}); }, ThrowsMessage<InputError>(HasSubstr("does not exist")));
}

}  // namespace
}  // namespace pvlab
