#include "lab/results/html/axis.hpp"

#include <gmock/gmock.h>

#include <array>
#include <cmath>

namespace pvlab::html {
namespace {

using testing::ElementsAre;

std::vector<std::string> labels_of(const Axis& axis) {
  std::vector<std::string> labels;
  for (const Tick& tick : axis.ticks) {
    labels.push_back(tick.label);
  }
  return labels;
}

TEST(Axis, StartsAtZeroForFiguresThatAreClose) {
  const Axis axis = result_axis("rate", Quantity::rate, std::array{9e5, 1.1e6});
  EXPECT_EQ(axis.caption(), "rate");
  EXPECT_THAT(labels_of(axis), ElementsAre("0", "200k", "400k", "600k", "800k", "1M"));
  EXPECT_DOUBLE_EQ(axis.percent(8e5), 2 * axis.percent(4e5));
}

TEST(Axis, IsLogarithmicAndSaysSoWhenALockCollapses) {
  const Axis axis = result_axis("rate", Quantity::rate, std::array{650.0, 0.0, 1.1e6});
  EXPECT_EQ(axis.caption(), "rate (log scale)");
  EXPECT_THAT(labels_of(axis), ElementsAre("100", "1k", "10k", "100k", "1M"));
  EXPECT_NEAR(axis.percent(1e6), 4 * axis.percent(1e3), 1e-9);
  EXPECT_EQ(axis.percent(0), 0);
}

TEST(Axis, HasTicksAndRoomForAnyFigures) {
  constexpr std::array figures{0.0, 1e-4, 1.0, 7.0, 999.0, 1e3, 3.3e7, 1e18};
  for (const double a : figures) {
    for (const double b : figures) {
      for (const Axis& axis : {result_axis("", Quantity::nanoseconds, std::array{a, b}),
                               setting_axis("", Quantity::number, {a, b, (a + b) / 9})}) {
        SCOPED_TRACE(testing::Message() << a << " and " << b);
        EXPECT_LE(std::max(a, b), axis.high);
        EXPECT_TRUE(std::isfinite(axis.percent(a)));
        EXPECT_THAT(axis.ticks.size(), testing::AllOf(testing::Ge(1), testing::Le(12)));
      }
    }
  }
}

TEST(Axis, SpacesSettingsAsTheyWereChosen) {
  EXPECT_TRUE(setting_axis("", Quantity::number, {2, 4, 8, 16, 32}).is_log);
  EXPECT_FALSE(setting_axis("", Quantity::number, {8, 16, 24, 32}).is_log);
  EXPECT_THAT(labels_of(setting_axis("", Quantity::nanoseconds, {0, 500, 1500})),
              ElementsAre("1.5us", "500ns", "0"));
}

}  // namespace
}  // namespace pvlab::html
