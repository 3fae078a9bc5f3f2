#include "lab/results/html/results_page.hpp"

#include <gmock/gmock.h>

#include "lab/results/html/families.hpp"
#include "tests/support/made_up_runs.hpp"

namespace pvlab::html {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string page_of(const Batch& batch, bool is_sweep = false) {
  const std::vector<ScenarioSummary> scenarios = summarise(batch);
  return render_page(results_page({.runs = batch.runs,
                                   .scenarios = scenarios,
                                   .interrupted = batch.interrupted,
                                   .is_sweep = is_sweep}),
                     {}, "pvlab");
}

std::size_t count_of(const std::string& part, const std::string& text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) {
    ++count;
  }
  return count;
}

Config& add_cell(Batch& batch, const std::string& name, u32 vcpus) {
  Measurement& run = batch.runs.emplace_back(made_up_run("tas", 1000));
  run.scenario = name;
  run.result.config.shape.vcpus_per_vm = vcpus;
  return run.result.config;
}

// Such as "title: vCPUs 2 4".
std::vector<std::string> families_in(const Batch& batch, bool is_sweep) {
  const std::vector<ScenarioSummary> scenarios = summarise(batch);
  std::vector<std::string> found;
  for (const Family& family : families_of(scenarios, is_sweep)) {
    std::string& text = found.emplace_back(family.name + ": " + family.varied.title);
    for (const Family::Member& member : family.members) {
      text += " " + label_of(member.x, family.varied.quantity);
    }
  }
  return found;
}

TEST(Markup, EscapesAllButItsPattern) {
  EXPECT_EQ(
      markup(R"(<a title="{}">{}</a>)", "\"&amp;{}", markup("<b>{}</b>", "<i>\x1b\xff")).source(),
      R"(<a title="&quot;&amp;amp;{}"><b>&lt;i&gt;\x1b\xff</b></a>)");
}

TEST(ResultsPage, GivesStudentsIntervalOfTheMean) {
  Batch batch;
  add_repetitions(batch, "tas", 100'000);
  // 4.303 standard errors, for two degrees of freedom.
  EXPECT_THAT(page_of(batch), HasSubstr("<td>97.5k to 102k</td>"));
}

TEST(ResultsPage, DrawsNoIntervalFromOneRun) {
  const std::string page = page_of({{made_up_run("tas", 1000)}});
  EXPECT_THAT(page, HasSubstr("there are no intervals"));
  EXPECT_THAT(page, Not(HasSubstr(R"(class="whisker")")));
  EXPECT_THAT(page, Not(HasSubstr("simulated")));
}

TEST(ResultsPage, SplitsTheLocksTimeToScale) {
  const std::string page = page_of({{made_up_run("tas", 1000, {200ms, 400ms, 100ms, 300ms})}});
  EXPECT_THAT(page, HasSubstr(R"(class="held" x="0%" width="20%")"));
  EXPECT_THAT(page, HasSubstr(R"(class="held-preempted" x="20%" width="40%")"));
  EXPECT_THAT(page, HasSubstr(R"(class="stalled" x="60%" width="10%")"));
  EXPECT_THAT(page, HasSubstr(R"(class="free" x="70%" width="30%")"));
  EXPECT_THAT(page, HasSubstr("<title>vCPU 1: 25%</title>"));
}

TEST(ResultsPage, PlacesTheWorstStallOfAllRunsInTime) {
  Batch batch;
  add_repetitions(batch, "tas", 1000);
  for (const std::size_t run : {0, 1, 2}) {
    const StallTimeline::Row holder{CpuId{1}, {{StallTimeline::State::preempted, 12ms, 15ms}}};
    batch.runs[run].result.stall_report = {{{.start = 11ms, .wait = run == 1 ? 8ms : 2ms}},
                                           StallTimeline{10ms, 20ms, {holder}}};
  }
  const std::string page = page_of(batch);
  EXPECT_THAT(page, HasSubstr("The worst stall of tas: 8.0ms"));
  EXPECT_THAT(page, HasSubstr(R"(class="span" x="10%" width="80%")"));
  EXPECT_THAT(page, HasSubstr(R"(class="preempted" x="20%" width="30%")"));
}

TEST(ResultsPage, GivesALockThatFailedNoBar) {
  Batch batch{{made_up_run("tas", 1000), made_up_run("ticket", 9000)}};
  batch.runs[1].result.status = RunStatus::violation;
  batch.runs[1].result.failure = "two holders";
  const std::string page = page_of(batch);
  EXPECT_EQ(count_of(R"(<rect class="bar")", page), 1);
  EXPECT_THAT(page, HasSubstr(R"(ticket <span class="bad">violation</span>)"));
  EXPECT_THAT(page, HasSubstr("two holders"));
}

TEST(ResultsPage, LeavesAGapInACurveWhereALockFailed) {
  Batch batch;
  for (const u32 vcpus : {2, 3, 4, 5}) {
    add_cell(batch, "vcpus=" + std::to_string(vcpus), vcpus);
  }
  batch.runs[1].result.status = RunStatus::hang;
  const std::string page = page_of(batch, true);
  EXPECT_THAT(page, HasSubstr("Not drawn: 1 point that did not end well"));
  EXPECT_EQ(count_of(R"(class="curve" x1)", page), 2) << "from 4 to 5, in each of two charts";
}

TEST(ResultsPage, SaysWhenNothingWasMeasured) {
  const std::string page = page_of({.interrupted = true});
  EXPECT_THAT(page, HasSubstr("Nothing was measured"));
  EXPECT_THAT(page, HasSubstr("Interrupted"));
}

TEST(ResultsPage, ChartsOnlySoManyScenariosButListsThemAll) {
  Batch batch;
  for (std::size_t cell = 0; cell < 3 * most_charted_scenarios; ++cell) {
    add_cell(batch, "seed=" + std::to_string(cell), 2);
  }
  const std::string page = page_of(batch, true);
  EXPECT_EQ(count_of("<h3>Throughput", page), most_charted_scenarios);
  EXPECT_EQ(count_of("pvlab run ", page), batch.runs.size());
}

TEST(Families, JoinTheCellsThatDifferInOneSetting) {
  Batch batch;
  add_cell(batch, "a, vcpus=4 pin=true", 4);
  add_cell(batch, "a, vcpus=4 pin=false", 4);
  add_cell(batch, "a, vcpus=2 pin=true", 2);
  add_cell(batch, "b, hold=1us", 2).hold = 1us;
  add_cell(batch, "b, hold=200ns", 2);
  add_cell(batch, "c, pcpus=1", 2);
  add_cell(batch, "c, pcpus=4", 8);
  EXPECT_THAT(
      families_in(batch, true),
      testing::ElementsAre("a, pin=true: vCPUs 2 4", "c: vCPUs 2 8", "b: hold time 200ns 1us"));
}

TEST(Families, JoinMergedRunsOnlyIfAllElseIsEqual) {
  Batch batch;
  add_cell(batch, "dedicated (1)", 1);
  add_cell(batch, "dedicated (2)", 2);
  add_cell(batch, "dedicated (3)", 3).hold = 5us;
  add_cell(batch, "overcommitted", 4);
  EXPECT_THAT(families_in(batch, false), testing::ElementsAre("dedicated: vCPUs 1 2"));
}

}  // namespace
}  // namespace pvlab::html
