// Users' locks, as the commands run them.
#include "own_shell.hpp"

namespace pvlab {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

void expect_sound_runs(const json& result, std::size_t count) {
  EXPECT_EQ(result["runs"].size(), count);
  for (const json& run : result["runs"]) {
    EXPECT_EQ(run["status"], "ok") << run["command"];
    EXPECT_GT(run["acquisitions"], 0) << run["command"];
  }
}

TEST_F(OwnLockOnKvm, FromAnEmptyFolderWithACopiedProgram) {
  const Outcome start = run("cp \"$(command -v pvlab)\" .; ./pvlab new-lock clh");
  ASSERT_EQ(start.status, 0) << start.err;
  const std::string check = "./pvlab check --lock ./clh.hpp --bound 1 --random 50 --format json";
  const json before = json_from(check)["checks"][0];
  const json after = json_from("cp \"$source/examples/clh.hpp\" .\n" + check)["checks"][0];
  EXPECT_EQ(before["status"], "ok");
  EXPECT_EQ(after["status"], "ok");
  EXPECT_NE(before["steps"], after["steps"]);
  EXPECT_THAT(run("sha256sum clh.hpp").out, testing::StartsWith(after["sha256"]));

  const json compared = json_from(
      "./pvlab compare --engine kvm --lock ./clh.hpp,qspinlock --repeat 1 --duration 100ms "
      "--format json");
  expect_sound_runs(compared, 6);
  EXPECT_EQ(compared["runs"][0]["vms"][0]["lock_file"]["sha256"], after["sha256"]);
  EXPECT_TRUE(compared["runs"][1]["vms"][0]["lock_file"].is_null());

  const json points = json_from("./pvlab map --lock ./clh.hpp --format json")["points"];
  EXPECT_TRUE(std::any_of(points.begin(), points.end(),
                          [](const json& point) { return point["blocks"] == "as-waiter"; }));

  const json mixed = json_from(
      "./pvlab run --engine kvm --vms 2 --lock tas,./clh.hpp $brief --duration 200ms")["runs"][0];
  EXPECT_GT(mixed["vms"][0]["acquisitions"], 0);
  EXPECT_GT(mixed["vms"][1]["acquisitions"], 0);
}

// As in a checkout of pvlab, where the README has its reader stand.
TEST_F(OwnLockShell, ALockMayLieBesideACopyOfTheHeadersOrAmongThem) {
  ASSERT_EQ(run("cp -r \"$source/locks\" .; pvlab new-lock mine").status, 0);
  for (const std::string lock : {"./mine.hpp", "locks/mcs.hpp"}) {
    const json runs = json_from("pvlab run --engine sim $brief --lock " + lock)["runs"];
    EXPECT_GT(runs[0]["acquisitions"], 0) << lock;
  }
}

// The simulator is exact, so any difference between the two ways of building a lock would show.
TEST_F(OwnLockShell, ACopyOfABuiltInLockSimulatesTheSame) {
  for (const std::string workload : {"simple", "stress"}) {
    json runs = json_from(
        "cp \"$source/locks/mcs.hpp\" .; pvlab compare --engine sim --lock mcs,mcs.hpp --vcpus 6 "
        "--pcpus 4 --duration 10ms --repeat 1 --format json --workload " +
        workload)["runs"];
    EXPECT_GT(runs[0]["acquisitions"], 0);
    for (const char* key : {"status", "vcpus", "wait_ns", "exits", "model"}) {
      EXPECT_EQ(runs[0][key], runs[1][key]) << key;
    }
  }
}

TEST_F(OwnLockShell, TwoFilesMayUseTheSameNames) {
  const json result = json_from(
      "pvlab new-lock a >/dev/null; sed 's/return P::exchange(word_, 1, Order::acquire) == 0/"
      "return true/' a.hpp >b.hpp\n"
      "pvlab run --engine sim --vms 2 --lock a.hpp,b.hpp $brief",
      1);
  EXPECT_EQ(result["runs"][0]["vms"][0]["violations"], 0);
  EXPECT_GT(result["runs"][0]["vms"][1]["violations"], 0);
}

class ConcurrencyKit : public OwnLockOnKvm {
 protected:
  void SetUp() override {
    OwnLockOnKvm::SetUp();
    if (run("c++ -E -x c -include ck_spinlock.h /dev/null").status != 0) {
      GTEST_SKIP() << "Concurrency Kit's headers are missing; install libck-dev";
    }
  }
};

TEST_F(ConcurrencyKit, RunsOnHardwareAndIsRefusedByTheModels) {
  ASSERT_EQ(run("cp \"$source\"/examples/ck_*.c .").status, 0);
  for (const std::string options : {"--engine kvm --workload stress", "--engine native"}) {
    expect_sound_runs(json_from("pvlab compare --lock ck_ticket.c,ck_mcs.c --repeat 1 $brief "
                                "--duration 200ms " +
                                options),
                      2);
  }
  expect_refusal("pvlab run --engine sim --lock ck_mcs.c", "invisible to the simulator");
  expect_refusal("pvlab check --lock ck_mcs.c", "invisible to the checker");
  expect_refusal("pvlab run --lock ck_mcs.c --preempt waiter:every=10ms:for=1ms", "is plain C");
}

TEST_F(OwnLockShell, OddPathsStayPathsAndTheRerunHoldsToTheContent) {
  const std::string name = "-d, e:f=1/@ 'a' \"b\" $(touch c) \\ \t锁,ü:pauses=2.hpp";
  const std::string setup = "name=" + shell_word(name) + "\n";
  const json first =
      json_from(setup +
                "mkdir -- \"${name%/*}\"; pvlab new-lock \"./$name\" >/dev/null\n"
                "pvlab run --engine sim --vms 2 --lock \"tas,$name:pauses=3\" $brief")["runs"][0];
  EXPECT_EQ(first["vms"][1]["lock"], name + ":pauses=3");
  EXPECT_NE(run("test -e c").status, 0);

  const std::string rerun = first["command"].get<std::string>() + " --format json";
  const Outcome again = run(rerun);
  json repeated = json::parse(again.out)["runs"][0];
  repeated["warm_up_chosen"] = true;  // the rerun gives it
  EXPECT_EQ(repeated, first);
  EXPECT_THAT(again.err, Not(HasSubstr("compiling")));
  expect_refusal(setup + "echo '// edited' >>\"./$name\"\n" + rerun, "has changed");
}

TEST_F(OwnLockShell, CompilesAgainOnlyForNewContentAndSharesTheCache) {
  const std::string check = "pvlab check --lock a.hpp --scenario pair --bound 1 --random 0";
  // With a byte order mark and CRLF, as some editors save it.
  const Outcome racing =
      run("pvlab new-lock a >/dev/null; echo '#define TAKEN 1' >taken.h\n"
          "sed -i '1i\\\\xef\\xbb\\xbf#include \"taken.h\"' a.hpp\n"
          "sed -i 's/word_, 1,/word_, TAKEN,/; s/$/\\r/' a.hpp\n" +
          check + " & " + check + " && wait $!");
  ASSERT_EQ(racing.status, 0) << racing.err;
  EXPECT_THAT(racing.err, HasSubstr("compiling a.hpp for the checker"));
  EXPECT_EQ(run("touch a.hpp; rm .cache/pvlab/headers-*/locks/lock.hpp\n" + check).err, "");

  const Outcome edited =
      run("sed 's/1/0/' taken.h >new; touch -r taken.h new; mv new taken.h\n" + check);
  EXPECT_EQ(edited.status, 1);
  EXPECT_THAT(edited.out, HasSubstr("exclusion"));
}

TEST_F(OwnLockShell, NewLockNeverOverwrites) {
  expect_refusal("echo mine >a.hpp; pvlab new-lock a", "exists");
  EXPECT_EQ(contents("a.hpp"), "mine\n");
  expect_refusal("ln -s elsewhere b.hpp; pvlab new-lock b.hpp", "exists");
  expect_refusal("pvlab new-lock", "needs a name");
  expect_refusal("pvlab new-lock no/folder", "No such file");
}

}  // namespace
}  // namespace pvlab
