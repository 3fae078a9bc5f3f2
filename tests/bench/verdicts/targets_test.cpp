#include <gmock/gmock.h>

#include "tests/bench/harness/comparison.hpp"

namespace pvlab::bench {
namespace {

TEST(Targets, OnlyOneThatIsShownToBeMetPasses) {
  const auto row = [](const char* name, double measured, std::optional<Target> target) {
    return Comparison{name, "ns", {measured}, "peer", {10}, target};
  };
  EXPECT_THAT(unmet_targets({row("met", 10, at_most(1)), row("too high", 11, at_most(1)),
                             row("too low", 6, at_least(0.7)), row("no target", 99, std::nullopt),
                             row("noise", -1, at_most(1))}),
              testing::ElementsAre("too high", "too low", "noise"));
}

}  // namespace
}  // namespace pvlab::bench
