#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <set>
#include <thread>

#include "lab/experiment/catalogue.hpp"
#include "lab/runs/batch.hpp"
#include "tests/support/made_up_runs.hpp"

namespace pvlab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

RunPlan comparison(std::map<std::string, std::string> values, u32 cpu_count = 16) {
  std::vector<HostCpu> allowed;
  for (u32 i = 0; i < cpu_count; ++i) {
    allowed.push_back(HostCpu{i});
  }
  return plan_comparison({std::move(values)}, allowed);
}

const std::string& lock_of(const PlannedRun& run) { return run.config.programs[VmId{0}].lock.spec; }

Lines scenarios_in(const RunPlan& plan) {
  Lines lines;
  for (const PlannedRun& run : plan.runs) {
    lines.push_back(run.scenario + " " + std::to_string(run.config.shape.total_vcpus()) + "/" +
                    std::to_string(run.config.cpus.size()));
  }
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return lines;
}

TEST(Comparison, HasThreeScenariosByDefault) {
  EXPECT_THAT(scenarios_in(comparison({})),
              ElementsAre("dedicated 4/4", "overcommitted 8/4", "holder-preempted 4/4"));
  EXPECT_THAT(scenarios_in(comparison({}, 1)),
              ElementsAre("dedicated 1/1", "overcommitted 2/1", "holder-preempted 1/1"));
  EXPECT_THAT(scenarios_in(comparison({{"cpu-list", "3-8"}, {"engine", "native"}})),
              ElementsAre("dedicated 6/6", "overcommitted 12/6"));
}

TEST(Comparison, HasOneScenarioOnceItIsDescribed) {
  EXPECT_THAT(scenarios_in(comparison({{"vcpus", "4"}, {"pcpus", "2"}})),
              ElementsAre("overcommitted 4/2"));
  EXPECT_THAT(scenarios_in(comparison({{"preempt", "waiter"}})),
              ElementsAre("waiter-preempted 4/4"));
}

TEST(Comparison, TakesEveryLockButAutoAndTheControl) {
  const RunPlan plan = comparison({});
  std::set<std::string> locks;
  Nanos length{};
  for (const PlannedRun& run : plan.runs) {
    locks.insert(lock_of(run));
    length += expected_length(run.config);
  }
  EXPECT_EQ(locks.size(), lock_catalogue().size() - 2);
  EXPECT_FALSE(locks.contains("auto"));
  EXPECT_FALSE(locks.contains("broken"));
  EXPECT_EQ(plan.runs.size(), locks.size() * 9);
  EXPECT_LE(length, 15s);
}

TEST(Comparison, ShortensItsRunsAsLocksAreAdded) {
  EXPECT_EQ(default_comparison_duration(5 * 9), 200ms);
  EXPECT_EQ(default_comparison_duration(12 * 9), 60ms);
  EXPECT_EQ(comparison({{"duration", "2s"}}).runs.back().config.duration, 2s);
}

TEST(Comparison, InterleavesTheLocksAndStepsTheSeed) {
  Lines order;
  for (const PlannedRun& run :
       comparison({{"lock", "tas,mcs"}, {"vcpus", "2"}, {"seed", "7"}}).runs) {
    order.push_back(lock_of(run) + std::to_string(run.config.seed));
  }
  EXPECT_THAT(order, ElementsAre("tas7", "mcs7", "mcs8", "tas8", "tas9", "mcs9"));
}

TEST(Comparison, LeavesOutHeadlessLocksUnlessTheyWereNamed) {
  const RunPlan plan = comparison({{"preempt", "head"}});
  EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("no queue head: tas")));
  EXPECT_THROW(comparison({{"preempt", "head"}, {"lock", "mcs,tas"}}), InputError);
}

TEST(Comparison, RefusesALockNamedTwice) {
  EXPECT_THROW(comparison({{"lock", "tas,TAS"}}), InputError);
  EXPECT_EQ(comparison({{"lock", "qspinlock,qspinlock:pending-loops=1"}}).runs.size(), 18);
}

RunPlan three_runs(const char* engine = "kvm") {
  return comparison({{"engine", engine}, {"lock", "tas"}, {"vcpus", "2"}});
}

TEST(Running, GoesOnAfterAFailure) {
  const Batch batch =
      run_plan(three_runs(), {.run = [](const Config& config, const RunHooks&) {
                 return RunResult{config, config.seed == 1 ? RunStatus::violation : RunStatus::ok};
               }});
  EXPECT_EQ(batch.runs.size(), 3);
  EXPECT_EQ(batch.exit_status(), ExitStatus::guest_failed);
}

TEST(Running, KeepsTheRunThatWasInterrupted) {
  bool stop = false;
  const auto run = [&](const Config& config, const RunHooks& hooks) {
    stop = config.seed == 2;
    return RunResult{config, hooks.should_stop(1ms) ? RunStatus::interrupted : RunStatus::ok};
  };
  const Batch batch = run_plan(three_runs(), {.run = run, .should_stop = [&] { return stop; }});
  ASSERT_EQ(batch.runs.size(), 2);
  EXPECT_EQ(batch.runs.back().result.status, RunStatus::interrupted);
  EXPECT_EQ(batch.exit_status(), ExitStatus::interrupted);
}

TEST(Running, KeepsWhatCameBeforeAnError) {
  const Batch batch =
      run_plan(three_runs(), {.run = [](const Config& config, const RunHooks&) {
                 return config.seed == 1 ? RunResult{config} : throw HostError("no memory");
               }});
  EXPECT_EQ(batch.runs.size(), 1);
  ASSERT_TRUE(batch.error);
  EXPECT_THROW(std::rethrow_exception(batch.error), HostError);
}

TEST(Simulations, RunAtOnceAndKeepThePlansOrder) {
  std::latch all_started(3);
  const auto run = [&](const Config& config, const RunHooks&) {
    all_started.arrive_and_wait();
    return RunResult{config};
  };
  std::vector<u64> seeds;
  for (const Measurement& one : run_plan(three_runs("sim"), {.run = run}, 8).runs) {
    seeds.push_back(one.result.config.seed);
  }
  EXPECT_THAT(seeds, ElementsAre(1, 2, 3));
}

TEST(Simulations, AllStopAtAnInterruption) {
  std::atomic<int> started = 0;
  const auto run = [&](const Config& config, const RunHooks& hooks) {
    for (++started; !hooks.should_stop(0ns);) {
      std::this_thread::sleep_for(1ms);
    }
    return RunResult{config, RunStatus::interrupted};
  };
  const Batch batch =
      run_plan(three_runs("sim"), {.run = run, .should_stop = [&] { return started == 2; }}, 2);
  EXPECT_EQ(batch.runs.size(), 2);
  EXPECT_EQ(batch.exit_status(), ExitStatus::interrupted);
}

TEST(Simulations, KeepWhatCameBeforeAnError) {
  const auto run = [](const Config& config, const RunHooks&) {
    return config.seed != 2 ? RunResult{config} : throw HostError("no memory");
  };
  const Batch batch = run_plan(three_runs("sim"), {.run = run}, 1);
  EXPECT_EQ(batch.runs.size(), 1);
  EXPECT_TRUE(batch.error);
}

}  // namespace
}  // namespace pvlab
