// Files that are no lock, and locks that go wrong.
#include <algorithm>
#include "own_shell.hpp"

namespace pvlab {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string flaws =
    "cp \"$source/tests/lab/engines/own_lock/faulty.hpp\" .\n"
    "flaws() { for flaw; do printf -- '--lock faulty.hpp:flaw=%s ' $flaw; done; }\n";

// The failure of each run, after checking its status.
std::vector<std::string> failures_in(const nlohmann::json& result,
                                     const std::vector<std::string>& statuses) {
  std::vector<std::string> found;
  std::vector<std::string> failures;
  for (const nlohmann::json& run : result["runs"]) {
    found.push_back(run["status"]);
    failures.push_back(run["failure"].is_null() ? "" : run["failure"]);
  }
  EXPECT_EQ(found, statuses);
  failures.resize(statuses.size());
  return failures;
}

const std::string compare_flaws =
    flaws +
    "pvlab compare $(flaws deadlock loop trap stray boot-trap none) --vcpus 2 --repeat 1 "
    "--duration 500ms --format json --engine ";
const std::vector<std::string> statuses{"hang", "hang", "crash", "crash", "crash", "ok"};

TEST_F(OwnLockOnKvm, ReportsEachFlaw) {
  const auto failures = failures_in(json_from(compare_flaws + "kvm", 1), statuses);
  EXPECT_THAT(failures[0], HasSubstr("<faulty::Faulty<"));
  EXPECT_THAT(failures[1], HasSubstr("<faulty::Faulty<"));
  EXPECT_THAT(failures[2], HasSubstr("ud2"));
}

TEST_F(OwnLockShell, NativeThreadsReportEachFlaw) {
  const auto failures = failures_in(json_from(compare_flaws + "native --duration 2s", 1), statuses);
  EXPECT_THAT(failures[0], HasSubstr("faulty.hpp:flaw=deadlock hangs"));
  EXPECT_THAT(failures[3], HasSubstr("Segmentation fault"));
}

TEST_F(OwnLockShell, TheSimulatorReportsEachFlaw) {
  std::vector<std::string> expected = statuses;
  expected.insert(expected.end(), {"crash", "hang", "crash"});
  const auto failures = failures_in(
      json_from(
          compare_flaws + "sim $(flaws overflow boot-loop condition) --duration 20ms --think 0", 1),
      expected);
  EXPECT_THAT(failures[0], ContainsRegex("at faulty.hpp:[0-9]+"));
  EXPECT_THAT(failures[1], ContainsRegex("at faulty.hpp:[0-9]+ loops"));
  EXPECT_THAT(failures[2], ContainsRegex("at faulty.hpp:[0-9]+ trapped"));
  EXPECT_THAT(failures[3], HasSubstr("bad pointer"));
  EXPECT_THAT(failures[6], HasSubstr("overflowed its stack"));
}

TEST_F(OwnLockShell, TheCheckerReportsEachFlawAndGoesOn) {
  const nlohmann::json result = json_from(flaws +
                                              "pvlab check $(flaws deadlock loop trap stray "
                                              "overflow boot-trap boot-loop condition none) "
                                              "--scenario pair --format json",
                                          1);
  std::vector<std::string> kinds;
  for (const nlohmann::json& check : result["checks"]) {
    kinds.push_back(check["failure"].is_null() ? check["status"] : check["failure"]["kind"]);
  }
  EXPECT_THAT(kinds, testing::ElementsAre("deadlock", "livelock", "crash", "crash", "crash",
                                          "crash", "livelock", "crash", "ok"));
  EXPECT_THAT(result["checks"][1]["failure"]["message"], ContainsRegex("faulty.hpp:[0-9]+ loops"));
}

TEST_F(OwnLockShell, TheModelsRefuseAtomicsThatTheyCannotSee) {
  expect_refusal(
      "pvlab new-lock a >/dev/null\n"
      "sed -i 's/P::store(word_, 0, Order::release)/__atomic_store_n(\\&word_, 0, 3)/' a.hpp\n"
      "pvlab run --engine sim --lock a.hpp",
      "has atomics of its own (`__atomic_store_n`)");
}

TEST_F(OwnLockShell, NamesWhatALockLacks) {
  const Outcome outcome =
      run("pvlab new-lock a >/dev/null\n"
          "sed -i 's/bool try_lock/int try_lock/; s/void unlock/void release/' a.hpp\n"
          "pvlab check --lock a.hpp");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("lacks:\n  public: bool try_lock();\n  public: void unlock"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("void lock")));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 3);

  expect_refusal(
      "cat <<E >b.c; pvlab run --engine native --lock b.c\n"
      "#include \"locks/c_lock.h\"\nPVLAB_C_LOCK(int);\nvoid pvlab_lock(int* l) {}\nE",
      "lacks:\n  bool pvlab_try_lock()\n  void pvlab_unlock()");
}

TEST_F(OwnLockShell, QuotesTheCompilerBriefly) {
  const Outcome outcome =
      run("pvlab new-lock a >/dev/null; sed -i 's/P::store/P::stoor/' a.hpp\n"
          "pvlab compare --engine sim --lock tas,a.hpp");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, ContainsRegex("a.hpp does not compile:.*a.hpp:[0-9]+:.*stoor"));
  EXPECT_LT(std::ranges::count(outcome.err, '\n'), 30);
  EXPECT_EQ(outcome.out, "");
}

TEST_F(OwnLockShell, RefusesFilesThatAreNoLock) {
  expect_refusal("pvlab check --lock ./absent.hpp", "'./absent.hpp' cannot be read");
  expect_refusal("mkfifo pipe.hpp; pvlab check --lock pipe.hpp", "not a regular file");
  expect_refusal("touch notes.txt; pvlab check --lock ./notes.txt", "must end in .hpp");
  expect_refusal("echo 'int a;' | iconv -t UTF-16 >wide.hpp; pvlab check --lock wide.hpp",
                 "UTF-16");
  expect_refusal("touch empty.hpp; pvlab check --lock empty.hpp", "empty.hpp has no lock");
  expect_refusal("echo '#include \"gone.h\"' >a.hpp; pvlab check --lock a.hpp", "gone.h");
  expect_refusal("CXX=./no-such-compiler pvlab check --lock a.hpp", "needs a C++20 compiler", 3);
}

}  // namespace
}  // namespace pvlab
