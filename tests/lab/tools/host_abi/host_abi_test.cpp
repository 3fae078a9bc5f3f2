#include <gmock/gmock.h>

#include "lab/experiment/run.hpp"
#include "lab/tools/host_abi/tap.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::host_abi {
namespace {

using ::testing::StartsWith;

std::string line_for(bool offered, Outcome outcome) {
  return tap_line(3, {"kick-cpu", offered, {outcome, "so it was"}});
}

TEST(Tap, OnlyAnObservedEffectPasses) {
  EXPECT_EQ(line_for(true, Outcome::works), "ok 3 - host/kick-cpu: offered, and works: so it was");
  EXPECT_EQ(line_for(false, Outcome::works),
            "ok 3 - host/kick-cpu: not offered, yet works: so it was");
  EXPECT_THAT(line_for(true, Outcome::accepted), StartsWith("ok 3 - host/kick-cpu # SKIP"));
  EXPECT_THAT(line_for(true, Outcome::untested), StartsWith("ok 3 - host/kick-cpu # SKIP"));
}

TEST(Tap, OnlyABrokenOfferFails) {
  EXPECT_EQ(line_for(true, Outcome::broken), "not ok 3 - host/kick-cpu: offered, but so it was");
  EXPECT_EQ(line_for(false, Outcome::broken),
            "ok 3 - host/kick-cpu # SKIP not offered, and so it was");
}

class Probing : public ::testing::TestWithParam<std::string> {
  void SetUp() override {
    try {
      require_kvm(Settings{}.kvm_device);
    } catch (const HostError& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

// What works is the host's affair, but for steal time, which `--scheduler host` rests on.
TEST_P(Probing, ReachesAVerdict) {
  const Finding finding = probe(GetParam(), {});
  SCOPED_TRACE(finding.observed.evidence);
  EXPECT_NE(finding.observed.outcome, Outcome::untested);
  if (finding.feature == "steal-time" && finding.offered) {
    EXPECT_EQ(finding.observed.outcome, Outcome::works);
  }
}

TEST_P(Probing, FindsAWithheldFeatureMissing) {
  const Finding finding = probe(GetParam(), {.withhold_features = true});
  SCOPED_TRACE(finding.observed.evidence);
  EXPECT_FALSE(finding.offered);
  EXPECT_EQ(finding.observed.outcome, Outcome::broken);
}

INSTANTIATE_TEST_SUITE_P(Each, Probing, ::testing::ValuesIn(feature_names()));

}  // namespace
}  // namespace pvlab::host_abi
