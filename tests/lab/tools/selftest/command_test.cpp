#include <gmock/gmock.h>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

using SelftestUsage = Shell;
using SelftestCommand = ShellWithKvm;

TEST_F(SelftestUsage, BadInputIsRefusedBeforeAnyTap) {
  for (const auto& [arguments, status, message] : {
           std::tuple{"nothing", 2, "selftest --list"},
           std::tuple{"--host nothing", 2, "selftest --host --list"},
           std::tuple{"--host --seed 2", 2, "--seed is for the protocol tests"},
           std::tuple{"--rounds 0", 2, "out of range"},
           std::tuple{"--kvm-device /dev/null", 3, "not a KVM device"},
           std::tuple{"--host --kvm-device /dev/null", 3, "not a KVM device"},
       }) {
    SCOPED_TRACE(arguments);
    const Outcome outcome = run(std::string("pvlab selftest ") + arguments);
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(SelftestCommand, RunsWhatTheFilterSelects) {
  const Outcome outcome = run("pvlab selftest calls/unknown:vmm");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out,
            "TAP version 13\n1..1\nok 1 - calls/unknown:vmm\n# 1 passed, 0 failed, 0 skipped\n");
}

TEST_F(SelftestCommand, AFailureGivesStatusOne) {
  // The guest sleeps for longer than this.
  const Outcome outcome = run("pvlab selftest halts-excluded:vmm --timeout 5ms");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("\nnot ok 1 - steal/halts-excluded:vmm\n# rule: "));
}

// What works is the host's affair.
TEST_F(SelftestCommand, HostReportsEachFeatureAndFailsOnlyForABrokenOffer) {
  const Outcome outcome = run("pvlab selftest --host");
  EXPECT_THAT(outcome.out, StartsWith("TAP version 13\n1..5\n"));
  for (const std::string feature :
       {"steal-time", "preempted-flag", "kick-cpu", "send-ipi", "sched-yield"}) {
    EXPECT_THAT(outcome.out, ContainsRegex("host/" + feature + "(:| # SKIP) (not )?offered"));
  }
  EXPECT_EQ(outcome.status, outcome.out.find("\nnot ok ") == std::string::npos ? 0 : 1);
}

class StockKvmScript : public Shell {
 protected:
  // With no cached kernel, and only these stand-ins for the tools that it looks for.
  void expect_skip(const std::string& stubs, const std::string& reason,
                   const std::string& stub_body = "exit 1") const {
    const Outcome outcome =
        run("mkdir bin; for tool in bash dirname readlink uname awk mkdir mktemp rm timeout id\n"
            "do ln -s \"$(type -P $tool)\" bin; done\n"
            "for tool in " +
            stubs + "; do printf '#!/bin/sh\\n%s\\n' " + shell_word(stub_body) +
            " >bin/$tool; chmod +x bin/$tool; done\n"
            "XDG_CACHE_HOME=$PWD PATH=$PWD/bin " +
            shell_word(SOURCE_FOLDER "/tests/stock_kvm/run.sh") + " true 2>&1");
    EXPECT_EQ(outcome.status, 77);
    EXPECT_THAT(outcome.out, StartsWith("skipped: " + reason));
  }

  const std::string machine_tools = "qemu-system-x86_64 busybox cpio";
  const std::string all_tools = machine_tools + " apt-get apt-cache dpkg-deb xz";
};

TEST_F(StockKvmScript, SkipsWithoutQemu) {
  expect_skip("busybox cpio", "qemu-system-x86_64 is missing");
}
TEST_F(StockKvmScript, SkipsWithoutApt) { expect_skip(machine_tools, "apt-get is needed"); }
TEST_F(StockKvmScript, SkipsIfAptKnowsNoKernel) { expect_skip(all_tools, "apt does not know"); }
TEST_F(StockKvmScript, SkipsIfTheDownloadFails) {
  expect_skip(all_tools, "apt-get cannot download",
              R"(test "$1" = depends && echo Depends: linux-image-1)");
}

}  // namespace
}  // namespace pvlab
