#include <unistd.h>

#include "tests/support/kvm_fixture.hpp"
#include "tests/support/scratch_folder.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string complaint_about(const std::filesystem::path& device) {
  try {
    require_kvm(device);
    return "none";
  } catch (const HostError& error) {
    return error.what();
  }
}

TEST(Device, Missing) {
  const ScratchFolder folder;
  EXPECT_THAT(
      complaint_about(folder.path() / "kvm"),
      AllOf(HasSubstr("does not exist"), HasSubstr("kvm_amd"), Not(HasSubstr("permission"))));
}

TEST(Device, NoPermission) {
  const ScratchFolder folder;
  const std::filesystem::path device = folder.write("kvm", {});
  std::filesystem::permissions(device, std::filesystem::perms::none);
  const auto try_as_ordinary_user = [&] {
    constexpr uid_t nobody = 65534;
    if (geteuid() == 0 && setuid(nobody) != 0) {
      _exit(1);
    }
    std::fputs(complaint_about(device).c_str(), stderr);
    _exit(0);
  };
  EXPECT_EXIT(try_as_ordinary_user(), testing::ExitedWithCode(0),
              AllOf(HasSubstr("no permission"), HasSubstr("usermod"), Not(HasSubstr("not exist"))));
}

TEST(Device, SomethingElse) {
  const ScratchFolder folder;
  EXPECT_THAT(complaint_about(folder.write("kvm", {})), HasSubstr("not a KVM device"));
}

using WorkingDevice = KvmTest;

TEST_F(WorkingDevice, ARunUsesTheOneThatItIsGiven) {
  const ScratchFolder folder;
  config.kvm_device = folder.path() / "kvm";
  EXPECT_THROW(play("endings", {"return"}), HostError);
}

TEST_F(WorkingDevice, ExaminingItAgreesWithWhatAGuestIsTold) {
  const KvmFacts facts = examine_kvm(config.kvm_device);
  EXPECT_EQ(facts.tsc_hz, play_through("boot", {"info"}).value("tsc_hz"));
  EXPECT_GE(facts.max_vcpus, PVLAB_MAX_VCPUS);
  EXPECT_GT(facts.exit_round_trip, 0ns);
}

TEST_F(WorkingDevice, ARunLeavesNoDescriptorOpen) {
  const auto open_descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  config.shape = {.vms = 2, .vcpus_per_vm = 2};
  play_through("endings", {"return"});
  const auto before = open_descriptors();
  EXPECT_EQ(play("faults", {"trap"}).status, RunStatus::crash);
  EXPECT_THROW(play("big_bss", {}), InputError);
  EXPECT_EQ(open_descriptors(), before);
}

}  // namespace
}  // namespace pvlab
