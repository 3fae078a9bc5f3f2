#include <gmock/gmock.h>

#include <random>

#include "lab/runs/noise.hpp"
#include "tests/support/made_up_runs.hpp"

namespace pvlab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Sample sample(const std::vector<double>& values) { return sample_of(values); }

TEST(Statistics, UseTheSampleDeviation) {
  EXPECT_DOUBLE_EQ(sample({8, 10, 12}).spread().value(), 0.2);
  EXPECT_FALSE(sample({8}).deviation);
  EXPECT_EQ(median_of({9, 1, 2}), 2);
  EXPECT_EQ(median_of({9, 1, 2, 4}), 3);
}

TEST(Ratio, OverAConstantHasStudentsInterval) {
  // t is 4.3027 at two degrees of freedom, and the standard error is 2 / sqrt(3).
  const Bounds bounds = ratio_of(sample({8, 10, 12}), sample({20, 20, 20}))->interval.value();
  EXPECT_NEAR(bounds.low, (10 - 4.9683) / 20, 1e-5);
  EXPECT_NEAR(bounds.high, (10 + 4.9683) / 20, 1e-5);
}

TEST(Ratio, HasNoIntervalWithoutEvidence) {
  EXPECT_FALSE(ratio_of(sample({1}), sample({2}))->interval);
  EXPECT_FALSE(ratio_of(sample({5, 5, 5}), sample({1, 2, 30}))->interval);
  EXPECT_FALSE(ratio_of(sample({1, 2}), sample({0, 0})));
}

TEST(Ratio, IntervalCoversTheTruthNineteenTimesInTwenty) {
  std::mt19937_64 random(1);
  const auto draw = [&](double mean, double deviation) {
    std::normal_distribution<double> normal(mean, deviation);
    return sample({normal(random), normal(random), normal(random)});
  };
  constexpr int trials = 5000;
  int covered = 0;
  for (int i = 0; i < trials; ++i) {
    const Sample numerator = draw(60, 5);
    const Bounds bounds = ratio_of(numerator, draw(100, 3))->interval.value();
    covered += bounds.low <= 0.6 && 0.6 <= bounds.high ? 1 : 0;
  }
  EXPECT_NEAR(covered, 0.95 * trials, 0.02 * trials);
}

TEST(Summary, ReducesTheRepetitions) {
  Batch batch{{made_up_run("tas", 100, {400ms, 200ms, 0ms, 400ms}), made_up_run("tas", 300)}};
  batch.runs[1].result.total.wait = {60ns, 1100ns, 5us, 9ms};
  const Digest digest = summarise(batch).at(0).contenders.at(0).digest;
  EXPECT_DOUBLE_EQ(digest.throughput->mean, 200);
  EXPECT_EQ(digest.wait->p50, 50ns);
  EXPECT_EQ(digest.wait->max, 9ms);
  EXPECT_DOUBLE_EQ(digest.steal.value(), 0.25);
  EXPECT_DOUBLE_EQ(digest.lock_time->held_running, 0.3);
  EXPECT_DOUBLE_EQ(digest.lock_time->held_preempted.value(), 0.1);
}

TEST(Summary, NeverRanksALockThatFailed) {
  Batch batch{{made_up_run("broken", 900), made_up_run("mcs", 100), made_up_run("tas", 400),
               made_up_run("broken", 900)}};
  batch.runs[0].result.status = RunStatus::violation;
  const ScenarioSummary scenario = summarise(batch).at(0);
  EXPECT_EQ(scenario.best, 2);
  EXPECT_EQ(scenario.contenders[0].status, RunStatus::violation);
  EXPECT_FALSE(scenario.contenders[0].to_best);
  EXPECT_DOUBLE_EQ(scenario.contenders[1].to_best->value, 0.25);
}

TEST(Summary, CountsARunCutShortOnlyIfThereIsNoOther) {
  Batch batch{{made_up_run("tas", 400), made_up_run("tas", 2), made_up_run("mcs", 7)}};
  batch.runs[1].result.status = RunStatus::interrupted;
  batch.runs[2].result.status = RunStatus::interrupted;
  const ScenarioSummary scenario = summarise(batch).at(0);
  EXPECT_DOUBLE_EQ(scenario.contenders[0].digest.throughput->mean, 400);
  EXPECT_DOUBLE_EQ(scenario.contenders[1].digest.throughput->mean, 7);
  EXPECT_FALSE(scenario.contenders[1].to_best);
}

TEST(Noise, IsReportedWithItsRemedy) {
  Batch batch;
  add_repetitions(batch, "tas", 1'000'000);
  EXPECT_THAT(warnings_about(summarise(batch), 2.0), ElementsAre());
  EXPECT_THAT(warnings_about(summarise(batch), 1.5), ElementsAre(HasSubstr("Lower --pcpus")));
  batch.runs[0].result.noise = HostNoise{0.3};
  batch.runs[0].result.total.acquisitions /= 2;
  EXPECT_THAT(warnings_about(summarise(batch), {}),
              ElementsAre(HasSubstr("up to 30% of the CPUs' time, in 1 of 3 runs"),
                          HasSubstr("tas (dedicated). Raise --duration")));
}

TEST(Noise, IncludesLongWaitsForTheHypervisorsMutex) {
  Batch batch;
  add_repetitions(batch, "tas", 1'000'000);
  batch.runs[0].result.noise =
      HostNoise{.mutex = MutexUse{.wait_share = 0.01, .acquisitions = 90'000}};
  batch.runs[2].result.noise = HostNoise{.mutex = MutexUse{.wait_share = 0.3, .acquisitions = 8}};
  EXPECT_THAT(warnings_about(summarise(batch), {}), ElementsAre());
  batch.runs[1].result.noise =
      HostNoise{.mutex = MutexUse{.wait_share = 0.12, .acquisitions = 90'000}};
  EXPECT_THAT(warnings_about(summarise(batch), {}),
              ElementsAre(HasSubstr("own mutex for up to 12% of the time, in 1 of 3 runs")));
}

TEST(Noise, IgnoresTheSpreadOfALockThatCollapsed) {
  Batch batch{{made_up_run("ticket", 100), made_up_run("ticket", 290)}};
  add_repetitions(batch, "tas", 1'000'000);
  EXPECT_THAT(warnings_about(summarise(batch), {}), ElementsAre());
}

}  // namespace
}  // namespace pvlab
