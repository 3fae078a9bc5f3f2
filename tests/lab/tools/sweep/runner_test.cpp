#include "lab/tools/sweep/runner.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "lab/runs/summary.hpp"
#include "lab/tools/sweep/cpu_lease.hpp"
#include "planning.hpp"

namespace pvlab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

struct Swept {
  std::vector<std::string> saved;
  Obstacles obstacles;
  SweepProgress last;
};

Swept carry_out(const SweepPlan& plan, const std::function<void(const Config&)>& act,
                SweepLimits limits = {.jobs = 1, .leases_cpus = false}) {
  Swept outcome;
  outcome.obstacles =
      run_sweep(plan, plan.runs_of({}),
                {.run =
                     [&](const Config& config, const RunHooks& /*hooks*/) {
                       act(config);
                       return RunResult{.config = config};
                     },
                 .save = [&](std::string_view lines) { outcome.saved.emplace_back(lines); },
                 .should_stop = [] { return false; },
                 .progress = [&](const SweepProgress& now) { outcome.last = now; }},
                limits);
  return outcome;
}

bool is_leased(HostCpu cpu, CpuLease::Use use) {
  bool taken = false;
  const CpuLease trial({&cpu, 1}, use, [&](HostCpu /*cpu*/) { return !(taken = true); });
  return taken;
}

TEST(SweepRunner, ASimulationThatCrashesIsAResultAndOneThatIsKilledIsNot) {
  const SweepPlan plan = plan_of("engine = 'sim'\nlock = ['tas', 'mcs', 'ticket']");
  const Swept outcome = carry_out(plan, [](const Config& config) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    if (contender_name(config) != "ticket") {
      raise(contender_name(config) == "tas" ? SIGABRT : SIGKILL);
    }
  });
  EXPECT_THAT(outcome.saved,
              ElementsAre(HasSubstr(R"("status":"crash")"), HasSubstr(R"("status":"ok")")));
  EXPECT_THAT(outcome.obstacles, ElementsAre(Pair(HasSubstr("signal 9"), 1)));
}

TEST(SweepRunner, RealRunsFollowTheSimulationsAndOneThatCannotStartEndsNothing) {
  const SweepPlan plan =
      plan_of("engine = ['kvm', 'sim']\nlock = ['tas', 'mcs']\nduration = '10s'");
  const Swept outcome = carry_out(plan, [](const Config& config) {
    if (contender_name(config) == "tas") {
      throw HostError("no room");
    }
  });
  EXPECT_THAT(outcome.saved,
              ElementsAre(HasSubstr(R"("engine":"sim")"), HasSubstr(R"("engine":"kvm")")));
  EXPECT_THAT(outcome.obstacles, ElementsAre(Pair("no room", 2)));
  EXPECT_EQ(outcome.last.ended, 3U);
  EXPECT_TRUE(outcome.last.time_left);
}

TEST(SweepRunner, NoOtherSweepGetsTheCpusOfARunUnderWay) {
  const std::vector<HostCpu> cpus = allowed_cpus();
  const SweepPlan plan = plan_of("engine = ['kvm', 'sim']\nvcpus = 1", cpus);
  const Swept outcome =
      carry_out(plan,
                [&](const Config& config) {
                  const auto rival = config.machine ? CpuLease::Use::alone : CpuLease::Use::shared;
                  if (!is_leased(cpus.front(), rival)) {
                    throw HostError("the CPU was free");
                  }
                },
                {});
  EXPECT_THAT(outcome.obstacles, ElementsAre());
  EXPECT_EQ(outcome.saved.size(), 2U);
}

}  // namespace
}  // namespace pvlab
