#include <gmock/gmock.h>

#include "lab/engines/run.hpp"
#include "lab/tools/host_abi/report.hpp"
#include "tests/support/needs_kvm.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::host_abi {
namespace {

using ::testing::StartsWith;

std::string line_for(bool offered, FeatureState state) {
  const std::string line = tap_lines(3, test_point({"kick-cpu", offered, {state, "so it was"}}));
  return line.substr(0, line.find('\n'));
}

TEST(Tap, OnlyAnObservedEffectPasses) {
  EXPECT_EQ(line_for(true, FeatureState::works),
            "ok 3 - host/kick-cpu: offered, and works: so it was");
  EXPECT_EQ(line_for(false, FeatureState::works),
            "ok 3 - host/kick-cpu: not offered, yet works: so it was");
  EXPECT_THAT(line_for(true, FeatureState::accepted), StartsWith("ok 3 - host/kick-cpu # SKIP"));
  EXPECT_THAT(line_for(true, FeatureState::untested), StartsWith("ok 3 - host/kick-cpu # SKIP"));
}

TEST(Tap, OnlyABrokenOfferFails) {
  EXPECT_EQ(line_for(true, FeatureState::broken),
            "not ok 3 - host/kick-cpu: offered, but so it was");
  EXPECT_EQ(line_for(false, FeatureState::broken),
            "ok 3 - host/kick-cpu # SKIP not offered, and so it was");
}

class Probing : public ::testing::TestWithParam<std::string> {
  void SetUp() override { PVLAB_SKIP_WITHOUT_KVM(); }
};

// What works is the host's affair, but for steal time, which `--scheduler host` rests on.
TEST_P(Probing, ReachesAVerdict) {
  const Finding finding = probe(GetParam(), {});
  SCOPED_TRACE(finding.observed.evidence);
  EXPECT_NE(finding.observed.state, FeatureState::untested);
  if (finding.feature == "steal-time" && finding.offered) {
    EXPECT_EQ(finding.observed.state, FeatureState::works);
  }
}

TEST_P(Probing, FindsAWithheldFeatureMissing) {
  const Finding finding = probe(GetParam(), {.withhold_features = true});
  SCOPED_TRACE(finding.observed.evidence);
  EXPECT_FALSE(finding.offered);
  EXPECT_EQ(finding.observed.state, FeatureState::broken);
}

INSTANTIATE_TEST_SUITE_P(Each, Probing, ::testing::ValuesIn(feature_names()));

}  // namespace
}  // namespace pvlab::host_abi
