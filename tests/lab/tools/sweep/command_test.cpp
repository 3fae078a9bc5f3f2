#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "lab/results/report/run_entry.hpp"
#include "lab/results/saved/results.hpp"
#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Sweep : public Shell {
 protected:
  void SetUp() override {
    Shell::SetUp();
    ok(R"(cat >s.toml <<END
title = "=A <small> study"
machine = "skylake"
lock = ["tas", "ticket", "mcs"]
vcpus = [2, 4]
duration = "2ms"
warm-up = 0
repeat = 3
END
pvlab sweep s.toml --share-cpus --output whole.json)");
  }

  // The CPUs are shared with the other tests anyway.
  static constexpr const char* sweep = "pvlab sweep s.toml --share-cpus ";

  Outcome expect(int status, const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << script << "\n" << outcome.err;
    return outcome;
  }
  Outcome ok(const std::string& script) const {
    return expect(0, script);
  }  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::string sweep_to(const std::string& rest) const {
    return sweep + ("--output " + rest);
  }
  [[nodiscard]] Json json(const std::string& file) const { return Json::parse(contents(file)); }
  void expect_whole(const std::string& file) const {
    EXPECT_EQ(json(file)["runs"].size(), 18U);
    EXPECT_TRUE(json(file)["runs"] == json("whole.json")["runs"]);
    ok("test ! -e " + file + ".journal");
  }
  // A limit on a file's size stands in for a full disk, and tears the journal's last line.
  void stop_half_way(const std::string& file) const {
    EXPECT_THAT(expect(3, "ulimit -f 40; " + sweep_to(file)).err,
                HasSubstr("finished runs are safe"));
  }
};

TEST_F(Sweep, KilledAtRandomMomentsItEndsWithTheSameRuns) {
  std::mt19937 random(1);
  std::string script;
  // Waiting for a size, and not for a time, puts the kills mid-way on a machine of any speed.
  for (int kill = 0, bytes = 0; kill < 8; ++kill) {
    bytes += static_cast<int>(random() % 14'000);
    script += "nice -n 19 " + sweep_to("k.json &\n") +
              "until (($(stat -c %s k.json.journal 2>/dev/null || echo 0) > " +
              std::to_string(bytes) + ")) || [[ -e k.json ]]; do :; done; kill -9 $!; wait $!\n";
  }
  EXPECT_THAT(ok(script + sweep_to("k.json")).err, HasSubstr("going on with k.json"));
  expect_whole("k.json");
}

TEST_F(Sweep, GoesOnAfterAFullDiskAndRepairsADamagedJournal) {
  stop_half_way("f.json");
  EXPECT_THAT(expect(2, "pvlab report f.json").err, HasSubstr("unfinished: f.json.journal"));
  const Outcome again =
      ok("sed -i '3s/\"elapsed_ns\":2/\"elapsed_ns\":3/' f.json.journal; " + sweep_to("f.json"));
  EXPECT_THAT(again.err, AllOf(HasSubstr("1 damaged line"), HasSubstr("going on")));
  expect_whole("f.json");
  ok("printf '{\"pvlab_jou' >t.json.journal; " + sweep_to("t.json"));
  expect_whole("t.json");
}

TEST_F(Sweep, InterruptedItWritesWhatItHasAndASecondSweepIsKeptOut) {
  const Outcome outcome = expect(130, R"(
    printf 'engine="sim"\nvcpus=2\nduration=["1ms","1000s"]' >s.toml
    pvlab sweep s.toml --share-cpus --output i.json &
    until grep -qs sweep_index i.json.journal; do sleep 0.01; done
    pvlab sweep s.toml --share-cpus --output i.json; echo second $?
    kill -TERM $!; wait $!)");
  EXPECT_EQ(outcome.out, "second 2\n");
  EXPECT_THAT(outcome.err, HasSubstr("another sweep is writing"));
  EXPECT_EQ(json("i.json")["runs"].size(), 1U);
  EXPECT_EQ(json("i.json")["interrupted"], true);
}

TEST_F(Sweep, GoesOnFromItsJsonAloneAndDoesNothingOnceFinished) {
  stop_half_way("j.json");
  ok("pvlab report j.json --partial --output p.json; " + sweep_to("p.json"));
  ok("pvlab run --engine sim --duration 1ms --output j.json; pvlab report j.json");
  expect_whole("p.json");
  EXPECT_THAT(ok("cp p.json q.json; " + sweep_to("p.json && cmp p.json q.json")).err,
              HasSubstr("has all 18 runs"));
}

TEST_F(Sweep, LeavesAloneWhatIsNotItsOwn) {
  stop_half_way("half.json");
  ok("echo notes >n.json; echo notes >n.csv; echo notes >m.json.journal\n"
     "pvlab run --engine sim --duration 1ms --output run.json\n"
     "sed 's/\"build\": \"/&0/' whole.json >build.json; cksum * >.before");
  for (const char* file : {"n.json", "n.json --restart", "n.csv", "m.json", "run.json"}) {
    EXPECT_THAT(expect(2, sweep_to(file)).err, HasSubstr("not this sweep's"));
  }
  EXPECT_THAT(expect(2, sweep_to("build.json")).err, HasSubstr("another build"));
  EXPECT_THAT(expect(2, sweep_to("whole.json --shard 1/2")).err, HasSubstr("another part"));
  for (const std::string file : {"whole.json", "half.json"}) {
    EXPECT_THAT(expect(2, "sed s/2ms/3ms/ s.toml >.t; pvlab sweep .t --output " + file).err,
                HasSubstr("different sweep"));
  }
  ok("cksum * | cmp - .before");
  ok(sweep_to("build.json --force-resume") +
     " && pvlab sweep .t --share-cpus --output half.json --restart");
  EXPECT_EQ(json("half.json")["runs"][0]["config"]["duration_ns"], 3'000'000);
  EXPECT_THAT(expect(2, "pvlab report half.json whole.json").err, HasSubstr("different studies"));
}

TEST_F(Sweep, ShardsFromGnuParallelMergeIntoTheWhole) {
  if (run("parallel --version | grep -q GNU").status != 0) {
    GTEST_SKIP() << "GNU parallel is not installed";
  }
  ok("HOME=$PWD parallel " + sweep_to("p{}.json --shard {}/3 ::: 1 2 3 && pvlab report p3.json "
                                      "p1.json p2.json --output all.json"));
  expect_whole("all.json");
  EXPECT_TRUE(json("all.json")["summary"] == json("whole.json")["summary"]);

  const Outcome gaps =
      expect(2, "cp p1.json copy.json; pvlab report p1.json p3.json copy.json --output some.json");
  EXPECT_THAT(gaps.err,
              AllOf(HasSubstr("missing: shard 2/3"), HasSubstr("6 of the sweep's 18 runs"),
                    HasSubstr("doubled: copy.json (shard 1/3) repeats 6 runs of p1.json")));
  EXPECT_THAT(ok("pvlab report some.json p2.json --output again.json").err,
              Not(HasSubstr("missing")));
  expect_whole("again.json");
}

TEST_F(Sweep, AFailedPointEndsNothingAndProfilesAreFoundBesideTheFile) {
  const Outcome outcome = expect(1, R"(mkdir d; pvlab list --machine skylake >d/m.toml
    printf 'machine="m.toml"\nlock=["broken","tas","mcs"]\nduration="2ms"' >d/s.toml
    pvlab sweep d/s.toml --share-cpus)");
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("broken failed in 1 cell"), HasSubstr("tas is worst in")));
  EXPECT_EQ(ok("rm -r d; pvlab report s-*.json").out, outcome.out);
}

TEST_F(Sweep, MailFits72ColumnsAndCsvHasARowForEachRun) {
  const Outcome mail =
      ok("pvlab report whole.json --format mail --reference MCS | tee m; ! grep -q '.\\{73\\}' m");
  EXPECT_THAT(mail.out,
              AllOf(testing::ContainsRegex("mcs [^\n]* base"), HasSubstr("=A <small> study"),
                    HasSubstr("Standings over the simulated cells")));
  EXPECT_EQ(ok(sweep_to("c.csv && wc -l <c.csv && ") + sweep_to("c.csv")).out, "19\n");
  expect_whole("c.csv.json");
}

TEST_F(Sweep, KeysOfALaterReleaseSurviveAMerge) {
  ok(R"(sed 's/"sweep_index"/"later":{"a":[1,2.5,null]},&/; s/"schema"/"note": "x", &/' whole.json >l.json
        pvlab report l.json --output m.json && pvlab report l.json --format csv | grep -q later_a)");
  EXPECT_TRUE(json("m.json") == json("l.json"));
  EXPECT_EQ(json("m.json")["runs"][17]["later"]["a"][1], 2.5);
}

TEST_F(Sweep, ABaselineFailsAJobOnlyOnWhatGotWorse) {
  ok(R"(sed '/"lock":"mcs"/s/"elapsed_ns":2/"elapsed_ns":4/' whole.json >slow.json)");
  const std::string fail = " --fail-on regression";
  EXPECT_THAT(ok("pvlab report whole.json --baseline whole.json" + fail).out, HasSubstr("6 same"));
  EXPECT_THAT(expect(1, "pvlab report slow.json --baseline whole.json" + fail).out,
              AllOf(HasSubstr("-50.0%   slower"), HasSubstr("4 same, 2 slower")));
  ok("pvlab report slow.json --baseline whole.json");
  ok("pvlab report slow.json --baseline whole.json --threshold 60%" + fail);
  ok("pvlab report whole.json --baseline slow.json" + fail);
  expect(1, "pvlab report whole.json --baseline slow.json --fail-on change");
  EXPECT_THAT(expect(2,
                     "pvlab run --engine sim --duration 1ms --format json | pvlab report - "
                     "--baseline whole.json" +
                         fail)
                  .err,
              HasSubstr("nothing could be judged"));
}

using ReportCommand = Shell;

// This fails when a figure is added to the JSON and not to restore_run().
TEST_F(ReportCommand, ShowsSavedResultsAsTheLiveCommandDid) {
  const char* const eventful =
      "run --lock cna --vms 2 --vcpus 4 --pcpus 4 --workload stress "
      "--preempt holder:every=1ms:for=100us --repeat 2";
  for (const std::string command :
       {eventful, "run --workload busy --vcpus 2 --pcpus 1", "run --lock broken",
        "compare --workload ipi", "compare --lock tas,mcs --pcpus 2",
        "compare --lock tas,mcs --vcpus 2 --neighbour-workload idle"}) {
    const std::string live = "pvlab " + command + " --engine sim --duration 3ms";
    const Outcome saved = run(live +
                              " --output r.json; pvlab report r.json; pvlab report r.json --format "
                              "csv; pvlab report r.json --output m.json");
    EXPECT_EQ(saved.out, run(live + "; " + live + " --format csv").out) << command << saved.err;
    EXPECT_TRUE(Json::parse(contents("m.json")) == Json::parse(contents("r.json"))) << command;
    const SavedResults restored = parse_results(contents("r.json"), "r.json");
    EXPECT_EQ(Json::diff(Json::parse(restored.runs.at(0).entry),
                         run_entry(restored.runs.at(0).measurement))
                  .dump(),
              "[]")
        << command;
  }
}

TEST_F(ReportCommand, KeepsRunsUnderDifferentConditionsApart) {
  const Outcome outcome = run(R"(r="pvlab run --engine sim --duration 1ms"
    $r --vcpus 2 --output a.json; $r --vcpus 2 --seed 2 --output b.json; $r --vcpus 4 --output c.json
    pvlab report a.json b.json c.json a.json --format json)");
  const Json summary = Json::parse(outcome.out)["summary"];
  ASSERT_EQ(summary.size(), 2U);
  EXPECT_EQ(summary[0]["repetitions"], 2);
  EXPECT_EQ(summary[1]["repetitions"], 1);
  EXPECT_THAT(outcome.err, HasSubstr("doubled"));
  EXPECT_THAT(
      run(R"(sed 's/"acquisitions": [0-9]/&1/' a.json >d.json; pvlab report a.json d.json)").err,
      HasSubstr("different figures for one simulated run"));
}

TEST_F(ShellWithKvm, ASweepMixesRealAndSimulatedCells) {
  const Outcome outcome = run(R"(
    printf 'engine=["kvm","sim"]\nlock=["tas","mcs"]\nvcpus=1\nduration="10ms"' >s.toml; pvlab sweep s.toml)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("KVM guest"), HasSubstr("Simulated machine"),
                    HasSubstr("over the real cells"), HasSubstr("simulated and real")));
}

}  // namespace
}  // namespace pvlab
