#include "lab/results/report/conclusion.hpp"

#include <gmock/gmock.h>

#include "lab/results/html/results_page.hpp"
#include "lab/results/report/mail.hpp"
#include "lab/results/report/remarks.hpp"
#include "lab/text/text.hpp"
#include "tests/support/made_up_runs.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Conclusion : public testing::Test {
 protected:
  using Rates = std::vector<std::pair<std::string, u64>>;

  // Returns the runs that it has added, three for each lock.
  std::span<Measurement> add(const std::string& scenario, const Rates& rates) {
    const std::size_t first = batch.runs.size();
    for (const auto& [lock, rate] : rates) {
      add_repetitions(batch, lock, rate);
    }
    const std::span<Measurement> added = std::span(batch.runs).subspan(first);
    for (Measurement& run : added) {
      run.scenario = scenario;
    }
    return added;
  }
  void add_with_slice(Nanos slice, const Rates& rates) {
    for (Measurement& run : add("slice=" + spell_time(slice), rates)) {
      run.result.config.slice = slice;
    }
  }
  Report report() {
    scenarios = summarise(batch);
    return {.runs = batch.runs,
            .scenarios = scenarios,
            .interrupted = batch.interrupted,
            .is_sweep = is_sweep};
  }
  std::string said() { return join(conclusion_of(report()), "\n"); }
  std::string table() { return render_table(report(), Colour::off); }

  // Table, mail and page, with every run of spaces and line breaks as one space.
  static std::vector<std::string> every_format(const Report& report) {
    std::vector<std::string> texts{render_table(report, Colour::off), render_mail(report, ""),
                                   html::render_page(html::results_page(report), {}, "pvlab")};
    for (std::string& text : texts) {
      std::ranges::replace(text, '\n', ' ');
      text.erase(std::unique(text.begin(), text.end(),
                             [](char a, char b) { return a == ' ' && b == ' '; }),
                 text.end());
    }
    return texts;
  }

  Batch batch;
  bool is_sweep = false;
  std::vector<ScenarioSummary> scenarios;
};

TEST_F(Conclusion, NamesTheWinnerItsMarginAndThoseFarBehind) {
  add("dedicated", {{"tas", 1'000'000}, {"mcs", 1'002'000}, {"ticket", 999'000}});
  add("overcommitted", {{"ticket", 600}, {"mcs", 50'000}, {"tas", 1'000'000}});
  EXPECT_EQ(said(),
            "Result: mcs, tas and ticket tie in dedicated; tas is fastest in overcommitted, at "
            "20.00 times the throughput of mcs. mcs and ticket reach at most 5.0% of the best in "
            "overcommitted.");
}

TEST_F(Conclusion, LeadsEveryFormatAndTheRowsFollowByRank) {
  add("dedicated", {{"ticket", 200'000}, {"cna", 900'000}, {"mcs", 500'000}, {"tas", 1'000'000}})[3]
      .result.status = RunStatus::hang;
  const std::string sentence =
      "Result: tas is fastest, at 2.00 times the throughput of mcs. Not ranked: cna (hang).";
  const std::vector<std::string> texts = every_format(report());
  EXPECT_THAT(texts[0], StartsWith(sentence));
  EXPECT_THAT(texts[1], StartsWith(sentence));
  EXPECT_THAT(texts[2], HasSubstr("</h1><p class=\"conclusion\">" + sentence));
  for (const std::string& text : {table(), render_mail(report(), "")}) {
    EXPECT_THAT(text, ContainsRegex("\ntas [^\n]*\nmcs [^\n]*\nticket [^\n]*\ncna "));
  }
  EXPECT_THAT(texts[2],
              ContainsRegex("name\">tas<.*name\">mcs<.*name\">ticket<.*name\">cna .*The tail"));
  EXPECT_THAT(render_mail(report(), ""),
              ContainsRegex("\ntas [^\n]* 5.00x .*\nticket [^\n]* base"));
}

TEST_F(Conclusion, CallsADifferenceWithinTheIntervalATie) {
  add("dedicated", {{"tas", 1'000'000}, {"mcs", 985'000}, {"ticket", 500'000}});
  EXPECT_EQ(said(), "Result: mcs and tas tie for first place.");
}

TEST_F(Conclusion, SaysThatSingleRunsGiveNoInterval) {
  batch.runs = {made_up_run("tas", 1000), made_up_run("mcs", 900)};
  EXPECT_THAT(said(), HasSubstr("The lead lacks a confidence interval"));
  batch.runs.back() = made_up_run("mcs", 990);
  EXPECT_EQ(said(), "Result: mcs and tas tie.");
}

TEST_F(Conclusion, GivesAnUnrankedRivalNoRatioAndKeepsItsRemarks) {
  for (const bool as_sweep : {false, true}) {
    batch = {};
    is_sweep = as_sweep;
    add("a", {{"auto", 9'000'000}, {"tas", 1'000'000}, {"mcs", 500'000}});
    add("b", {{"auto", 1'000'000}, {"tas", 1'000'000}, {"mcs", 1'000'000}});
    const Report whole = report();
    for (ScenarioSummary& scenario : scenarios) {
      scenario.contenders[0].to_best.reset();
      scenario.contenders[1].to_best = Ratio{1};
      scenario.best = 1;
    }
    const std::string remark = remarks_on(scenarios[0], scenarios[0].contenders[0]).at(0);
    for (const std::string& text : every_format(whole)) {
      EXPECT_THAT(text, AllOf(ContainsRegex("Not ranked: auto .in both"), HasSubstr(remark)));
    }
    EXPECT_THAT(render_mail(whole, ""), Not(ContainsRegex("\nauto [^\n]*(x|base)")));
  }
}

TEST_F(Conclusion, ShowsBothStatesAndNamesAnUnsettledLockWhetherRankedOrNot) {
  const auto runs = add("a", {{"tas", 1'000'000}, {"mcs", 900'000}, {"ticket", 500'000}});
  runs[3].result.total.acquisitions = 600;
  runs[6].result.settling = Settling::too_few_slices;
  for (const std::string& text : every_format(report())) {
    EXPECT_THAT(text, AllOf(HasSubstr("Not ranked: mcs (two states); ticket (unsettled)."),
                            HasSubstr("600 or 90"), HasSubstr("not settled, because")));
  }
  for (Measurement& run : runs) {
    run.result.config.chooses_warm_up = false;
  }
  EXPECT_THAT(said(), HasSubstr("Ranked, but in doubt: mcs (two states); ticket (unsettled)."));
}

TEST_F(Conclusion, NamesNoWinnerIfNothingIsRanked) {
  add("dedicated", {{"tas", 1'000'000}, {"mcs", 500'000}});
  const Report whole = report();
  scenarios[0].best.reset();
  for (Contender& contender : scenarios[0].contenders) {
    contender.to_best.reset();
  }
  for (const std::string& text : every_format(whole)) {
    EXPECT_THAT(text, AllOf(HasSubstr("Result: no lock is ranked."), Not(HasSubstr("fastest"))));
  }
  for (Measurement& run : batch.runs) {
    run.result.settling = Settling::drifting;
  }
  EXPECT_EQ(said(), "Result: no lock is ranked (all unsettled).");
}

TEST_F(Conclusion, FoldsOnlyAScenarioInWhichNothingDiffers) {
  const Rates alike{{"tas", 1'000'000}, {"mcs", 990'000}};
  add("alike", alike)[0].result.noise = HostNoise{.lost_share = 0.6};
  add("slower", {{"tas", 1'000'000}, {"mcs", 900'000}});
  add("failed", alike)[0].result.status = RunStatus::violation;
  for (Measurement& run : add("unfair", alike).first(3)) {
    run.result.total.fairness = 1;
  }
  for (Measurement& run : add("tail", alike).first(3)) {
    run.result.total.wait->p99 = 1ms;
  }
  const std::string text = table();
  EXPECT_THAT(text, ContainsRegex("\nalike: [^\n]*\n  2 locks alike, at 990k to 1.00M acquired/s; "
                                  "[^\n]*\n  Unreliable: other work"));
  EXPECT_THAT(text, HasSubstr("Unreliable in 1 of 5 scenarios"));
  EXPECT_EQ(text.find("locks alike"), text.rfind("locks alike"));
}

TEST_F(Conclusion, KeepsTheRemarksOfAFoldedScenarioAndTheTableOfALoneOne) {
  const Rates alike{{"tas", 1'000'000}, {"auto", 990'000}};
  add("a", alike);
  EXPECT_THAT(table(), Not(HasSubstr("alike")));
  add("b", alike);
  EXPECT_THAT(table(), ContainsRegex("locks alike[^\n]*\n  auto: chose "));
}

TEST_F(Conclusion, CountsTheWinsOfALargeSweep) {
  is_sweep = true;
  add("a", {{"tas", 800'000}, {"mcs", 1'000'000}});
  add("b", {{"tas", 900'000}, {"mcs", 1'000'000}});
  add("c", {{"tas", 1'000'000}, {"mcs", 1000}});
  add("d", {{"tas", 1'000'000}, {"mcs", 1'000'000}});
  EXPECT_EQ(said(),
            "Result: mcs is fastest in 2 of 4 cells, tas in 1, first place is a tie in 1. At its "
            "worst, tas still reaches 80% of the best.");
}

TEST_F(Conclusion, NamesTheBestHostSettingOfEachLock) {
  is_sweep = true;
  add_with_slice(1ms, {{"tas", 1'000'000}, {"ticket", 3000}});
  add_with_slice(3ms, {{"tas", 1'005'000}, {"ticket", 1000}});
  EXPECT_THAT(said(),
              HasSubstr("\nHost settings: slice=1ms and slice=3ms tie for tas; slice=1ms is "
                        "fastest for ticket, at 3.00 times the throughput of slice=3ms."));
  batch.runs.back().result.status = RunStatus::hang;
  EXPECT_THAT(said(),
              HasSubstr("only slice=1ms is ranked for ticket. Not ranked: slice=3ms (hang"));
}

TEST_F(Conclusion, ComparesNoHostSettingsAcrossOtherConditions) {
  is_sweep = true;
  add_with_slice(1ms, {{"tas", 1'000'000}});
  for (Measurement& run : add("other", {{"tas", 1000}})) {
    run.result.config.hold = 1ms;
  }
  EXPECT_EQ(said(), "");
}

TEST_F(Conclusion, APagesChartsOfOneFigureShareAnAxis) {
  add("a", {{"tas", 1'000'000}});
  add("b", {{"tas", 500'000}});
  const std::string page = every_format(report()).back();
  std::vector<double> widths;
  const std::string bar = R"(class="bar" x="0%" width=")";
  for (std::size_t at = 0; (at = page.find(bar, at)) != std::string::npos; ++at) {
    widths.push_back(std::stod(page.substr(at + bar.size(), 8)));
  }
  ASSERT_EQ(widths.size(), 2U);
  EXPECT_NEAR(widths[0] / widths[1], 2, 0.01);
}

TEST(Mail, BreaksALongCommandOnlyOutsideQuotes) {
  const std::string quoted = "'" + std::string(50, 'a') + " --b'\\'' --c'";
  EXPECT_THAT(mail_signature({}, "pvlab compare --lock " + quoted + " --pin", ResultsAre::live),
              HasSubstr("\n  pvlab compare \\\n    --lock " + quoted + " \\\n    --pin\n"));
}

}  // namespace
}  // namespace pvlab
