#include <gmock/gmock.h>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Calibrate = Shell;
using CalibrateWithKvm = ShellWithKvm;

std::string on_one_cpu() {
  return "pvlab calibrate --cpu-list " + std::to_string(number(allowed_cpus().front()));
}

TEST_F(Calibrate, WritesAUsableProfileWithOneCpuAndNoKvm) {
  const Outcome outcome = run(on_one_cpu() + " --kvm-device absent --output host.toml");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("could not be measured"));
  EXPECT_THAT(contents("host.toml"), ContainsRegex("\npause = [^#]*# measured"));
  EXPECT_THAT(contents("host.toml"), ContainsRegex("\ntransfer-within = [^#]*# assumed"));
  EXPECT_THAT(contents("host.toml"), ContainsRegex("\nexit = [^#]*# assumed"));
  EXPECT_EQ(run("grep -c '^[a-z0-9-]* = [^#]*$' host.toml").out, "2\n")
      << "only the schema and the description may lack a note";
  EXPECT_EQ(run("pvlab run --engine sim --machine host.toml --vcpus 1 --duration 1ms").status, 0);
}

TEST_F(CalibrateWithKvm, MeasuresExitsEvenOnOneCpu) {
  const Outcome outcome = run(on_one_cpu());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("\nvcpu-switch = [^#]*# measured"));
  EXPECT_THAT(outcome.out, ContainsRegex("\nwake = [^#]*# assumed"));
}

TEST_F(Calibrate, RefusesBadOptions) {
  EXPECT_EQ(run("pvlab calibrate --cpu-list 60000").status, 2);
  EXPECT_EQ(run("pvlab calibrate --output no/such/host.toml").status, 2);
}

}  // namespace
}  // namespace pvlab
