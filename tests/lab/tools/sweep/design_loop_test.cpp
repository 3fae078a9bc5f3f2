// Trying a lock against a sweep file that stays as it is: choosing locks and an engine, and reuse.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "lab/results/report/run_entry.hpp"
#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class DesignLoop : public Shell {
 protected:
  void SetUp() override {
    Shell::SetUp();
    ok(R"(mkdir m; cat >m/s.toml <<END
lock = ["tas", "ticket"]
duration = "2ms"
warm-up = 0
repeat = 2
[[group]]
machine = "skylake"
vcpus = [2, 4]
[[group]]
engine = "native"
vcpus = 1
END
sim --output rivals.json)");
  }

  Outcome expect(int status, const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    Outcome outcome = run(R"(set -e
sweep() { pvlab sweep m/s.toml --share-cpus "$@"; }
sim() { sweep --only-engine sim "$@"; }
)" + script);
    EXPECT_EQ(outcome.status, status) << script << "\n" << outcome.err;
    return outcome;
  }
  Outcome ok(const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    return expect(0, script);
  }
  [[nodiscard]] std::string refusal(const std::string& script) const {
    return expect(2, script).err;
  }
  [[nodiscard]] Json json(const std::string& file) const { return Json::parse(contents(file)); }
  [[nodiscard]] std::string locks_of(const std::string& flags) const {
    return ok("sweep --dry-run " + flags +
              " | grep -e '--seed 1' | grep -o -e '--lock [^ ]*' | cut -c 8- | xargs")
        .out;
  }
};

TEST_F(DesignLoop, LocksAreReplacedOrAddedInEveryGroup) {
  EXPECT_EQ(locks_of("--lock mcs"), "mcs mcs mcs\n");
  EXPECT_EQ(locks_of("--only-engine native --lock mcs --add-lock cna,tas"), "mcs cna tas\n");
  EXPECT_EQ(locks_of("--only-engine native --add-lock TAS --add-lock mcs"), "tas ticket mcs\n");
  EXPECT_THAT(refusal("sweep --lock mcs,MCS"), HasSubstr("--lock: 'MCS' is listed twice"));
  EXPECT_THAT(refusal("sweep --add-lock tickt"), HasSubstr("--add-lock: unknown lock"));
  EXPECT_THAT(refusal("sweep --add-lock ./no.hpp"), HasSubstr("'./no.hpp'"));

  ok("sim --lock tas,ticket --output same.json; cmp same.json rivals.json");
  EXPECT_THAT(refusal("sim --lock tas --output rivals.json"), HasSubstr("different sweep"));
}

TEST_F(DesignLoop, ACellKeepsItsDefaultLockOrItsWantOfOne) {
  ok(R"(printf 'engine="sim"\nworkload=["simple","ipi"]' >m/s.toml)");
  EXPECT_EQ(locks_of("--add-lock mcs"), "qspinlock mcs\n");
  EXPECT_THAT(ok("sweep --dry-run --lock mcs,tas").err, HasSubstr("3 runs in 2 cells"));
}

TEST_F(DesignLoop, RunsThatLackKvmAreNamedFirstAndTheAdviceKeepsTheOthers) {
  ok(R"(sed -i 's/engine = "native"/engine = "kvm"\nkvm-device = "absent"/' m/s.toml)");
  EXPECT_THAT(ok("sweep --dry-run").err, HasSubstr("KVM cannot be used here for 4 runs"));
  EXPECT_THAT(expect(3, "sweep --output all.json").err, HasSubstr("--only-engine sim"));
  const std::string told = ok("sim --reuse all.json --output part.json").err;
  EXPECT_THAT(told, HasSubstr("8 simulated runs reused"));
  EXPECT_THAT(told, Not(HasSubstr("KVM")));
}

TEST_F(DesignLoop, MistakesGetAdviceThatSuitsASweepFile) {
  const auto refusal_of = [&](const std::string& file) {
    return refusal("printf '" + file + "' >m/s.toml; sweep");
  };
  EXPECT_THAT(refusal_of(R"(lock = "tas,mcs")"), HasSubstr("In a sweep, list them"));
  EXPECT_THAT(refusal_of(R"(lock = "./no.hpp")"), testing::ContainsRegex("starts at '.*/m'"));
  EXPECT_THAT(refusal_of(R"(engine = "native"\nmachine = "skylake")"),
              HasSubstr("--only-engine sim"));
}

TEST_F(DesignLoop, OtherEnginesCellsNeedNotFitThisHost) {
  EXPECT_THAT(refusal("sweep --only-engine kvm"), HasSubstr("only on native or sim"));
  EXPECT_THAT(refusal("sweep --only-engine auto"), HasSubstr("Choose from: sim, kvm, native"));
  EXPECT_THAT(ok("echo pcpus = 99999 >>m/s.toml; sim --dry-run").err,
              HasSubstr("8 runs in 2 cells"));
}

TEST_F(DesignLoop, ReusedRunsMakeTheSameFileAsFreshOnes) {
  EXPECT_THAT(ok("sim --lock mcs,ticket,tas --reuse rivals.json --output reused.json").err,
              AllOf(HasSubstr("8 simulated runs reused"), HasSubstr("4 runs to make")));
  ok("sim --lock mcs,ticket,tas --output fresh.json; cmp fresh.json reused.json");
  EXPECT_THAT(ok("sim --lock mcs --output a,b.json\n"
                 "sim --add-lock mcs --reuse rivals.json --reuse a,b.json")
                  .err,
              HasSubstr("12 simulated runs reused"));
}

TEST_F(DesignLoop, ReuseGoesWithShardsJournalsAndDryRuns) {
  const std::string more = "sim --add-lock mcs --reuse rivals.json ";
  const Outcome dry = ok(more + "--dry-run");
  EXPECT_THAT(dry.err, HasSubstr("4 runs to make and 8 to reuse"));
  EXPECT_THAT(dry.out, AllOf(HasSubstr("mcs"), Not(HasSubstr("ticket"))));

  ok("sim --add-lock mcs --output fresh.json\n" + more + "--shard 1/2 --output 1.json\n" + more +
     "--shard 2/2 --output 2.json; pvlab report 1.json 2.json --output merged.json");
  EXPECT_TRUE(json("merged.json")["runs"] == json("fresh.json")["runs"]);

  // A limit on a file's size stops it among the reused runs.
  expect(3, "ulimit -f 30; " + more + "--output torn.json");
  EXPECT_THAT(ok("sim --reuse torn.json --dry-run").err, HasSubstr("to reuse"));
  EXPECT_THAT(refusal("sim --reuse torn.json --output torn.json --restart"),
              HasSubstr("would write"));
  EXPECT_THAT(ok(more + "--output torn.json; cmp torn.json fresh.json").err,
              AllOf(HasSubstr("reused"), HasSubstr("going on with torn.json: 8 of 12")));
}

TEST_F(DesignLoop, OnlyEqualSimulatedRunsAreReused) {
  EXPECT_THAT(ok("sweep --output all.json; sweep --reuse all.json --dry-run").err,
              HasSubstr("4 runs to make and 8 to reuse"));
  EXPECT_THAT(ok("sed -i '1i seed = 2' m/s.toml; sim --reuse rivals.json --dry-run").err,
              HasSubstr("4 runs to make and 4 to reuse"));
  EXPECT_THAT(ok("cp " SOURCE_FOLDER "/lab/data/machines/skylake.toml m/p.toml\n"
                 "sed -i s/skylake/p.toml/ m/s.toml; sim --output p.json\n"
                 "sed -i 's/^sockets = 2/sockets = 3/' m/p.toml; sim --reuse p.json --dry-run")
                  .err,
              HasSubstr("p.json has none of these runs"));
}

TEST_F(DesignLoop, ReuseRefusesOtherBuildsAndLosesNothing) {
  ok(R"(cp rivals.json kept.json; ln -s rivals.json link.json; cp rivals.json r.csv.json
sed 's/"build": "/&0/' rivals.json >old.json
pvlab run --engine sim --duration 1ms --output run.json
sim --shard 1/2 --output 1.json; sim --shard 2/2 --output 2.json
sed -i 's/"build": "/&0/' 2.json; pvlab report 1.json 2.json --output mixed.json)");
  for (const std::string file : {"old.json", "mixed.json"}) {
    EXPECT_THAT(refusal("sim --restart --output rivals.json --reuse " + file),
                HasSubstr("another build"));
  }
  EXPECT_THAT(refusal("sim --reuse run.json"), HasSubstr("not from a sweep"));
  EXPECT_THAT(refusal("sim --reuse absent.json"), HasSubstr("cannot be read"));
  EXPECT_THAT(refusal("sim --reuse link.json --output rivals.json --restart"),
              HasSubstr("would write"));
  EXPECT_THAT(refusal("sim --reuse r.csv.json --output r.csv --restart"), HasSubstr("would write"));
  ok("cmp rivals.json kept.json; cmp r.csv.json kept.json");
}

TEST_F(DesignLoop, AnOwnLockIsFoundFromTheWorkingFolderAndKnownByItsDigest) {
  ok("cp " SOURCE_FOLDER "/examples/clh.hpp mine.hpp; sim --lock ./mine.hpp --output mine.json");
  const Json first = json("mine.json")["runs"][0];
  EXPECT_EQ(first["config"]["lock"], "../mine.hpp");
  ok("cd m; " + first["command"].get<std::string>());
  EXPECT_THAT(ok("cd m; pvlab sweep s.toml --only-engine sim --lock ../mine.hpp "
                 "--output ../mine.json")
                  .err,
              HasSubstr("has all 4 runs"));
  EXPECT_THAT(ok("pvlab report mine.json --cells ./mine.hpp").out,
              HasSubstr("../mine.hpp in 2 simulated cells"));
  const std::string again = "sim --add-lock mine.hpp --reuse mine.json --dry-run";
  EXPECT_THAT(ok(again).err, HasSubstr("4 to reuse"));
  EXPECT_THAT(ok("echo // >>mine.hpp; " + again).err, HasSubstr("none of these runs"));
}

TEST_F(DesignLoop, AnEnginesWarningGoesWithItsRunAndNoOther) {
  ok(R"(pvlab new-lock spin
sed -i 's/await<P>(word_.*/while (P::load(word_, Order::relaxed) != 0) {}/' spin.hpp
sed -i '1i hold = "100us"' m/s.toml
sim --add-lock spin.hpp --output spun.json)");
  EXPECT_THAT(ok("sim --lock spin.hpp --reuse spun.json").err,
              AllOf(HasSubstr("4 simulated runs reused"), HasSubstr("plain loads")));
  EXPECT_THAT(ok("sim --reuse spun.json").err, Not(HasSubstr("plain loads")));
}

}  // namespace
}  // namespace pvlab
