#include <gmock/gmock.h>

#include <sstream>

#include "lab/results/report/mail.hpp"
#include "lab/results/report/report.hpp"
#include "lab/runs/standings.hpp"
#include "lab/text/console_text.hpp"
#include "lab/text/numbers.hpp"
#include "locks/events.hpp"
#include "tests/support/made_up_runs.hpp"

namespace pvlab {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string table_of(const Batch& batch, Colour colour = Colour::off) {
  const std::vector<ScenarioSummary> scenarios = summarise(batch);
  return render_table({{}, batch.runs, scenarios}, colour);
}

Batch tas_against(const std::string& lock, u64 acquisitions, LockTime lock_time) {
  Batch batch;
  add_repetitions(batch, "tas", 1'000'000);
  add_repetitions(batch, lock, acquisitions, lock_time);
  return batch;
}

TEST(Numbers, RoundWithoutMisleading) {
  EXPECT_EQ(show_rate(393), "393");
  EXPECT_EQ(show_rate(999'700), "1.00M");
  EXPECT_EQ(show_rate(0), "0");
  EXPECT_EQ(show_time(999'600ns), "1.0ms");
  EXPECT_EQ(show_time(9'960ns), "10us");
  EXPECT_EQ(show_share(0.0001), "<1%");
  EXPECT_EQ(show_share(0.9999), ">99%");
  EXPECT_EQ(show_percentage(0.00031), "0.031");
  EXPECT_EQ(show_percentage(0.0999), "10");
}

TEST(Table, DoesNotRoundASmallDeviationUp) {
  Batch batch;
  for (const u32 i : {0U, 1U}) {
    batch.runs.emplace_back(made_up_run("tas", 1'000'000 + 100 * i)).repetition = i;
  }
  EXPECT_THAT(table_of(batch), ContainsRegex("1.00M +<1% "));
}

TEST(Table, PutsEachFigureInItsColumn) {
  const std::string table = table_of(tas_against("mcs", 500'000, {100ms, 50ms, 500ms, 350ms}));
  EXPECT_THAT(table, ContainsRegex("lock +mean +sd +.95% interval. +p50 +p99 +max +fair +steal "
                                   "+held +preempt +stall +free\n"));
  EXPECT_THAT(table, ContainsRegex("tas +1.00M +\u00b11% +best "));
  EXPECT_THAT(table,
              ContainsRegex("mcs +500k +\u00b11% +50% .49-51. +40ns +900ns +3.0ms +0.50 +25% "
                            "+10% +5% +50% +35%\n"));
}

TEST(Table, RanksNothingIfABusyHostLetARunDoNothing) {
  Batch batch = tas_against("mcs", 0, {0ms, 0ms, 1s, 0ms});
  EXPECT_TRUE(summarise(batch).front().best) << "on an idle host, a zero is the lock's own";

  batch.runs.back().result.noise = HostNoise{.lost_share = 0.1};
  const std::vector<ScenarioSummary> scenarios = summarise(batch);
  EXPECT_FALSE(scenarios.front().best);
  EXPECT_EQ(standings_of(scenarios).front().locks.front().cells, 0U);
  for (const std::string& text : {table_of(batch), render_mail({{}, batch.runs, scenarios}, "")}) {
    EXPECT_THAT(text, HasSubstr("Not ranked: other work took up to 10%"));
    EXPECT_THAT(text, Not(ContainsRegex("\ntas [^\n]*(best|base)|never acquired")));
  }
}

TEST(Table, CarriesTheWarningOfAVeryBusyHostWithIt) {
  Batch batch = tas_against("mcs", 500'000, {100ms, 0ms, 550ms, 350ms});
  batch.runs.back().result.noise = HostNoise{.lost_share = 0.2};
  EXPECT_THAT(table_of(batch), Not(HasSubstr("Unreliable")));
  batch.runs.back().result.noise = HostNoise{.lost_share = 0.6};
  EXPECT_THAT(table_of(batch), HasSubstr("Unreliable: other work took up to 60%"));
  EXPECT_THAT(table_of(batch), ContainsRegex("\ntas [^\n]*best"));
}

TEST(Table, SaysWhyALockLost) {
  EXPECT_THAT(table_of(tas_against("ticket", 300, {1ms, 0ms, 980ms, 19ms})),
              HasSubstr("ticket: the next in line was preempted: free with waiters for 98%"));
  EXPECT_THAT(
      table_of(tas_against("mcs", 500'000, {100ms, 0ms, 550ms, 350ms})),
      HasSubstr("mcs: slower handovers: free with waiters for 1.1us per acquisition (tas: 100ns)"));
  EXPECT_THAT(table_of(tas_against("mcs", 500'000, {100ms, 500ms, 50ms, 350ms})),
              HasSubstr("mcs: its holder was preempted for 50% of the time (tas: 0%)"));
  EXPECT_THAT(table_of(tas_against("mcs", 0, {0ms, 0ms, 1s, 0ms})),
              HasSubstr("mcs: never acquired"));
}

TEST(Table, DoesNotExplainADifferenceWithinTheNoise) {
  EXPECT_THAT(table_of(tas_against("mcs", 995'000, {200ms, 0ms, 300ms, 500ms})),
              Not(HasSubstr("mcs:")));
}

TEST(Table, KeepsToItsWidthWithALongName) {
  const std::string name = "virt-spinlock:pending-loops=1000000000";
  const std::string table = table_of(tas_against(name, 1100, {1ms, 0ms, 990ms, 9ms}));
  EXPECT_THAT(table, HasSubstr("\n" + name + "\n"));
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(width_of(line), page_width) << line;
  }
}

TEST(Table, ShowsOneExperimentInDetail) {
  Batch batch{{made_up_run("tas", 1234)}};
  RunResult& result = batch.runs[0].result;
  result.config.preemptions.emplace_back();
  result.total.injected = {5, 4, 3, 2};
  result.total.events[static_cast<u8>(Event::lock_slowpath)] = 77;
  const std::string table = table_of(batch);
  EXPECT_THAT(table, ContainsRegex("\n0 +1234 +3.0ms +75% +0% +25% +0%\n"));
  EXPECT_THAT(table, HasSubstr("5 on the holder, 4 on a waiter, 3 outside the lock; 2 missed"));
  EXPECT_THAT(table, HasSubstr("events    lock_slowpath=77\n"));
  EXPECT_THAT(table, Not(HasSubstr("exits")));
}

TEST(Table, HasColourOnlyWhenAsked) {
  const Batch batch{{made_up_run("tas", 1)}};
  EXPECT_THAT(table_of(batch, Colour::off), Not(HasSubstr("\x1b")));
  EXPECT_THAT(table_of(batch, Colour::on), HasSubstr("\x1b["));
}

TEST(Console, GivesAProgramTheBytesAsTheyAre) {
  ConsoleText text(1, ConsoleText::Reader::program);
  EXPECT_EQ(text.add(VmId{0}, "a\x1b[2J\r\xc2"), "a\x1b[2J\r\xc2");
  EXPECT_EQ(text.finish(), "");
}

TEST(Console, GivesATerminalWholeHarmlessCharacters) {
  ConsoleText text(1, ConsoleText::Reader::terminal);
  EXPECT_EQ(text.add(VmId{0}, "\x1b[2J\r\n\xc2"), "\\x1b[2J\n");
  EXPECT_EQ(text.add(VmId{0}, "\xb5\xc2"), "\u00b5");
  EXPECT_EQ(text.add(VmId{0}, "\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(text.finish(), "\n");
}

TEST(Console, KeepsTheLinesOfSeveralVmsApart) {
  ConsoleText text(2, ConsoleText::Reader::program);
  EXPECT_EQ(text.add(VmId{0}, "hel"), "");
  EXPECT_EQ(text.add(VmId{1}, "one\ntw"), "[vm1] one\n");
  EXPECT_EQ(text.add(VmId{0}, "lo\n"), "[vm0] hello\n");
  EXPECT_EQ(text.finish(), "[vm1] tw\n");
}

}  // namespace
}  // namespace pvlab
