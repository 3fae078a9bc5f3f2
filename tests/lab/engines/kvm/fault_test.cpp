#include "tests/support/kvm_fixture.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

auto points_at(const std::string& instruction) { return ContainsRegex("=> [^\n]* " + instruction); }

class Fault : public KvmTest {
 protected:
  std::string report_of(const std::string& scenario) {
    config.shape.vcpus_per_vm = 2;
    const GuestRun outcome = play("faults", {scenario});
    EXPECT_EQ(outcome.status, RunStatus::crash) << outcome.failure;
    EXPECT_EQ(outcome.console(), "last words");
    EXPECT_EQ(outcome.guest_exit_code, std::nullopt);
    EXPECT_THAT(outcome.failure, HasSubstr("vCPU 1"));
    return outcome.failure;
  }
};

TEST_F(Fault, TheReportHasTheExceptionRegistersSymbolAndCode) {
  for (const SchedulerKind scheduler : {SchedulerKind::vmm, SchedulerKind::host}) {
    config.scheduler = scheduler;
    EXPECT_THAT(report_of("trap"), AllOf(HasSubstr("#UD"), HasSubstr("r11 000000001234abcd"),
                                         HasSubstr("rax 0000000000005678"), HasSubstr("<trap+0xc>"),
                                         HasSubstr("mov r11, 0x1234abcd"), points_at("ud2")));
  }
}

TEST_F(Fault, InRingZero) {
  config.ring = 0;
  EXPECT_THAT(report_of("trap"), AllOf(HasSubstr("<trap+0xc>"), points_at("ud2")));
  EXPECT_THAT(report_of("null"), AllOf(HasSubstr("(#PF) writing 0x0"), HasSubstr("<store_at")));
}

TEST_F(Fault, NullPointer) {
  EXPECT_THAT(report_of("null"), AllOf(HasSubstr("(#PF) writing 0x0: a null pointer"),
                                       HasSubstr("<store_at"), points_at("mov byte ptr")));
}

TEST_F(Fault, TheFirstByteBeyondRam) {
  EXPECT_THAT(report_of("beyond-ram"), AllOf(HasSubstr("(#PF) reading 0x4000000: beyond RAM"),
                                             HasSubstr("<load_from"), points_at("cmp")));
  config.memory_bytes += 4096;
  EXPECT_THAT(report_of("beyond-ram"), HasSubstr("(#PF) reading 0x4001000: beyond RAM"));
}

TEST_F(Fault, NonCanonicalAddress) {
  EXPECT_THAT(report_of("non-canonical"), AllOf(HasSubstr("#GP"), HasSubstr("non-canonical")));
}

TEST_F(Fault, DivisionByZero) {
  EXPECT_THAT(report_of("divide"),
              AllOf(HasSubstr("#DE"), HasSubstr("<divide_by_zero"), points_at("div ecx")));
}

TEST_F(Fault, PrivilegedInstructionsInRingThree) {
  EXPECT_THAT(report_of("halt"),
              AllOf(HasSubstr("(#GP): `hlt` is not allowed in ring 3"), points_at("hlt")));
  EXPECT_THAT(report_of("cli"), HasSubstr("`cli` is not allowed in ring 3"));
}

TEST_F(Fault, Breakpoint) { EXPECT_THAT(report_of("breakpoint"), HasSubstr("int3")); }

TEST_F(Fault, SystemCall) {
  EXPECT_THAT(report_of("syscall"), AllOf(HasSubstr("no operating system"), HasSubstr("<_start")));
}

TEST_F(Fault, JumpOutOfRam) {
  EXPECT_THAT(report_of("wild-jump"),
              AllOf(HasSubstr("executing 0x4001000"), HasSubstr("RIP is outside RAM")));
}

TEST_F(Fault, TheReportDoesNotNeedTheGuestsStack) {
  for (const u32 ring : {3, 0}) {
    config.ring = ring;
    EXPECT_THAT(report_of("lost-stack"),
                AllOf(HasSubstr("#PF"), HasSubstr("rsp 0000000000000008"), points_at("push rax")));
  }
}

TEST_F(Fault, StackOverflow) {
  EXPECT_THAT(report_of("overflow"),
              AllOf(HasSubstr("#PF"), HasSubstr("a stack overflow"), HasSubstr("<recurse")));
}

TEST_F(Fault, UnknownPort) {
  EXPECT_THAT(report_of("write-port"),
              AllOf(HasSubstr("port 0x1234"), HasSubstr("<use_unknown_port"), HasSubstr("out dx")));
  EXPECT_THAT(report_of("read-port"), AllOf(HasSubstr("port 0x1234"), HasSubstr("in eax")));
}

}  // namespace
}  // namespace pvlab
