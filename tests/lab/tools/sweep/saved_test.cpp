#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "lab/results/report/run_entry.hpp"
#include "lab/results/saved/baseline.hpp"
#include "lab/results/saved/documents.hpp"
#include "lab/runs/standings.hpp"
#include "planning.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;

// The files in saved/ are what the first release wrote. They must stay as they are.
std::string stored(const char* name) {
  return read_results_bytes(std::filesystem::path(SOURCE_FOLDER "/tests/lab/tools/sweep/saved") /
                            name);
}

std::string table_of(std::string_view bytes) {
  return render_table(SavedReport(parse_results(bytes, "r.json")).report(), Colour::off);
}

std::string refusal_to_read(std::string_view bytes) {
  try {
    table_of(bytes);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// One cell for each list, with one lock for each list in it, and one run for each count in that.
SavedResults made_up(const std::vector<std::vector<std::vector<u64>>>& cells) {
  const SweepPlan plan = plan_of("lock = ['tas', 'mcs', 'ticket']\nvcpus = [1, 2]");
  SavedResults results;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    for (std::size_t lock = 0; lock < cells[cell].size(); ++lock) {
      const SweepPoint& point = plan.points.at(3 * cell + lock);
      for (const u64 count : cells[cell][lock]) {
        results.runs.push_back(
            {.measurement = {point.cell,
                             0,
                             {.config = point.config, .elapsed = 1s, .total = {count}}},
             .conditions = {{"cell", point.cell}}});
      }
    }
  }
  return results;
}

TEST(SavedResults, TheFirstReleasesFilesStillOpen) {
  for (const char* name : {"schema-1.json", "schema-1.journal"}) {
    const SavedResults results = parse_results(stored(name), name);
    ASSERT_EQ(results.runs.size(), 2U) << name;
    const RunResult& run = results.runs[1].measurement.result;
    EXPECT_EQ(results.title, "Two locks");
    EXPECT_EQ(contender_name(run.config), "mcs");
    EXPECT_EQ(run.config.machine->topology.cpus(), 80U);
    EXPECT_EQ(run.elapsed, 2ms);
    EXPECT_EQ(run.total.acquisitions, 2699U);
    EXPECT_EQ(run.vcpus.size(), 2U);
  }
}

TEST(SavedResults, EveryUsualWayOfSavingGivesTheSameReport) {
  const std::string clean = stored("schema-1.json");
  std::string utf16 = "\xff\xfe";
  for (const char letter : clean) {
    utf16 += {letter, '\0'};
  }
  for (const std::string& form :
       {"\xef\xbb\xbf" + clean, utf16, "\n  " + clean + "\n\n", replaced(clean, "\n", "\r\n"),
        nlohmann::json::parse(clean).dump(), nlohmann::json::parse(clean).dump(1, '\t'),
        replaced(clean, ":2000000,", ":2e6,"), replaced(clean, R"("vcpus":2)", R"("vcpus":2.0)"),
        replaced(clean, R"("kernel": ")", "\"kernel\": \"\xb5")}) {
    EXPECT_EQ(table_of(form), table_of(clean)) << form.substr(0, 40);
  }
  const std::string journal = stored("schema-1.journal");
  EXPECT_EQ(table_of("\xef\xbb\xbf" + replaced(journal, "\n", "\r\n")), table_of(journal));
  EXPECT_EQ(table_of(journal.substr(0, journal.size() - 1)), table_of(journal));
}

TEST(SavedResults, LocksAndWorkloadsThatThisBuildLacksAreStillReported) {
  const std::string other =
      replaced(replaced(stored("schema-1.json"), "mcs", "./mine.hpp"), "simple", "later:x=1");
  EXPECT_THAT(table_of(other),
              testing::AllOf(HasSubstr("./mine.hpp is worst"), HasSubstr("later:x=1")));
}

TEST(SavedResults, RefusalsNameTheCause) {
  const std::string clean = stored("schema-1.json");
  EXPECT_THAT(refusal_to_read(R"({"runs": [{"new": 1}], "schema": 2})"), HasSubstr("schema 2"));
  EXPECT_THAT(refusal_to_read(R"({"pvlab_journal":2,"x":1})"
                              "\n"),
              HasSubstr("format 2"));
  EXPECT_THAT(refusal_to_read(clean.substr(0, clean.size() / 2)), HasSubstr("cut short"));
  EXPECT_THAT(refusal_to_read(clean + clean), HasSubstr("not valid JSON"));
  EXPECT_THAT(refusal_to_read("lock,vcpus\ntas,2\n"), HasSubstr("--format json"));
  EXPECT_THAT(refusal_to_read(""), HasSubstr("empty"));
  EXPECT_THAT(refusal_to_read("[1]"), HasSubstr("no 'schema'"));
  EXPECT_THAT(refusal_to_read(R"({"schema": 1, "points": []})"), HasSubstr("no list of 'runs'"));
  EXPECT_THAT(refusal_to_read(std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_THAT(refusal_to_read("\x1f\x8b\x08"), HasSubstr("compressed"));
  EXPECT_THAT(refusal_to_read(replaced(clean, R"("elapsed_ns":2)", R"("elapsed_ns":-2)")),
              HasSubstr("r.json: runs[0]: 'elapsed_ns'"));
}

TEST(SavedResults, ARunWithAnyOneValueChangedIsReportedOrRefused) {
  const Json clean = Json::parse(stored("schema-1.json"));
  const Json leaves = clean["runs"][0].flatten();
  std::size_t refused = 0;
  std::size_t turn = 0;
  for (const auto& leaf : leaves.items()) {
    const std::array<Json, 5> values{Json(), Json("x"), Json(0), Json(4'000'000'000),
                                     Json::array()};
    Json changed = clean;
    changed["runs"][0][Json::json_pointer(leaf.key())] = values.at(turn++ % values.size());
    refused += refusal_to_read(changed.dump()) != "accepted" ? 1 : 0;
  }
  EXPECT_GT(refused, 0U);
  EXPECT_LT(refused, leaves.size());
}

TEST(Standings, AreGeometricMeansAgainstTheBestOtherLockAndTheBestSingleOne) {
  const SavedReport study(made_up({{{800}, {100}, {50}}, {{100}, {50}, {200}}}));
  const std::vector<Standings> all = standings_of(study.report().scenarios);
  ASSERT_EQ(all.size(), 1U);
  const Standing& first = all[0].locks.at(0);
  EXPECT_EQ(first.lock, "tas");
  EXPECT_EQ(first.won, 1U);
  EXPECT_DOUBLE_EQ(first.to_best_other.value(), 2);  // of 8 and 1/2
  EXPECT_EQ(first.worst.value().name, "vcpus=2");
  EXPECT_DOUBLE_EQ(first.worst.value().value, 0.5);
  EXPECT_EQ(first.best_rival.value().name, "ticket");
  EXPECT_DOUBLE_EQ(first.best_rival.value().value, std::sqrt(8.0));  // of 16 and 1/2
}

TEST(Standings, ALockThatWasNeverAcquiredCountsAsAcquiredOnce) {
  const SavedReport study(made_up({{{100}, {0}}}));
  EXPECT_DOUBLE_EQ(standings_of(study.report().scenarios).at(0).locks.at(1).to_best_other.value(),
                   0.01);
}

TEST(Baseline, MarksOnlyWhatExceedsBothTheNoiseAndTheThreshold) {
  const SavedReport before(
      made_up({{{1000, 1001, 999}, {1000, 1400, 600}, {1000, 1001, 999}}, {{1000}, {5, 5}}}));
  const SavedReport now(made_up({{{900, 901, 899}, {800, 1100, 500}, {980, 981, 979}}, {{500}}}));
  std::vector<ChangeKind> kinds;
  for (const Change& change : changes_between(before, now, 0.05)) {
    kinds.push_back(change.kind);
  }
  EXPECT_THAT(kinds, testing::ElementsAre(ChangeKind::slower, ChangeKind::same, ChangeKind::same,
                                          ChangeKind::unjudged, ChangeKind::removed));
}

}  // namespace
}  // namespace pvlab
