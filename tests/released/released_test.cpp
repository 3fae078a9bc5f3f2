// The two promises: what users wrote against the first release, and what it stored, still works.
// That release wrote the contents of files/, which must never be edited or written again.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

enum class Compared : bool { keys, values };

// The places at which `now` lacks something that `released` has. It may have more.
std::vector<std::string> losses(const Json& released, const Json& now, Compared compared) {
  std::vector<std::string> lost;
  for (const Json& step : Json::diff(released, now)) {
    if (step["op"] == "remove" || (step["op"] == "replace" && compared == Compared::values)) {
      lost.push_back(step["path"]);
    }
  }
  return lost;
}

// A list's length belongs to the run, so only its first entry is kept.
Json outline(const Json& value) {
  Json result = value.is_array() && !value.empty() ? Json::array({value.front()}) : value;
  for (Json& part : result) {
    part = result.is_structured() ? outline(part) : part;
  }
  return result;
}

template <class Base>
class WithReleasedFiles : public Base {
 protected:
  std::string ok(const std::string& script) const {
    const Outcome outcome =
        this->run("cp -n " + shell_word(SOURCE_FOLDER) + "/tests/released/files/* .\n" +
                  "export XDG_CACHE_HOME=$PWD/cache source=" + shell_word(SOURCE_FOLDER) +
                  "\nset -e\n" + script);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.err;
    return outcome.out;
  }
  Json json_from(const std::string& script) const { return Json::parse(ok(script)); }
};

using Released = WithReleasedFiles<Shell>;
using ReleasedOnKvm = WithReleasedFiles<ShellWithKvm>;

TEST_F(Released, EveryCommandKeepsItsFlags) {
  const char* script = R"sh(
    while read -r command flags; do
      pvlab "$command" --help >help
      for flag in $flags; do
        grep -qE -- "^  $flag( |\$)" help || echo "$command lacks $flag"
      done
    done <commands.txt)sh";
  EXPECT_EQ(ok(script), "");
}

TEST_F(Released, ResultsOpenWhole) {
  for (const std::string file : {"run.json", "compare.json", "finished.json"}) {
    EXPECT_THAT(losses(json_from("cat " + file), json_from("pvlab report --format json " + file),
                       Compared::values),
                IsEmpty())
        << file;
  }
}

TEST_F(Released, CsvKeepsItsColumnsAndTheirOrder) {
  std::istringstream released(ok("tr -d '\\r' <compare.csv"));
  std::istringstream now(ok("pvlab report compare.json --format csv"));
  int lines = 0;
  for (std::string before, after; std::getline(released, before); ++lines) {
    std::getline(now, after);
    EXPECT_THAT(after, StartsWith(before));
  }
  EXPECT_EQ(lines, 3);
}

TEST_F(Released, ARunsCommandStillGivesEveryKeyWithTheProfileAndTheOwnLock) {
  const Json released = json_from("cat run.json");
  const Json now = json_from(released["runs"][0]["command"].get<std::string>() + " --format json");
  EXPECT_THAT(losses(outline(released), outline(now), Compared::keys), IsEmpty());
  EXPECT_EQ(now["runs"][0]["status"], "ok");
}

TEST_F(Released, TheOwnLockPassesTheChecker) {
  EXPECT_THAT(ok("pvlab check --lock ./mine.hpp"), HasSubstr("mine"));
}

TEST_F(Released, AStoppedSweepGoesOnWithItsRuns) {
  const Json kept = json_from("pvlab report stopped.json.journal --partial --format json")["runs"];
  ASSERT_EQ(kept.size(), 2U);
  const Json now = json_from(
      "pvlab sweep sweep.toml --output stopped.json --force-resume >&2; cat stopped.json");
  EXPECT_EQ(now["sweep"]["id"], json_from("cat finished.json")["sweep"]["id"]);
  ASSERT_EQ(now["runs"].size(), 4U);
  EXPECT_EQ(now["runs"][0], kept[0]);
  EXPECT_EQ(now["runs"][1], kept[1]);
  const Json changes =
      json_from("pvlab report stopped.json --baseline finished.json --format json")["changes"];
  EXPECT_EQ(changes.size(), 4U) << "a row that found no partner counts twice";
}

TEST_F(Released, AResultPairsWithANewOneThatChoseItsTimes) {
  const Json changes = json_from(R"(
    command=$(pvlab report finished.json --format json | grep -om1 'pvlab run [^"]*')
    $(sed -E 's/ --(warm-up|duration) [^ ]*//g' <<<"$command") --output new.json
    pvlab report new.json --baseline finished.json --format json)")["changes"];
  EXPECT_NE(changes[0]["change"], "added");
  EXPECT_THAT(changes[0]["note"], HasSubstr("the method differs"));
}

TEST_F(Released, AStudyStillRuns) {
  const Json now = json_from("pvlab reproduce study.toml --engine sim --format json");
  EXPECT_THAT(losses(outline(json_from("cat study.json")), outline(now), Compared::keys),
              IsEmpty());
  EXPECT_EQ(now["studies"][0]["models"][0]["fitted"]["think"], "1390ns");
}

TEST_F(Released, AProgramOnTheLockLibraryStillBuilds) {
  EXPECT_EQ(ok("c++ -std=c++20 -pthread -I\"$source\" library_user.cpp && ./a.out"),
            "counted to 2800\n");
}

TEST_F(ReleasedOnKvm, AGuestImageStillRuns) {
  EXPECT_THAT(ok("pvlab run ping.elf --vcpus 4 --pcpus 1 --timeout 60s"),
              StartsWith("9 pings answered\n"));
}

TEST_F(ReleasedOnKvm, AGuestOnTheRuntimeStillBuilds) {
  EXPECT_THAT(ok("c++ -std=c++20 -O2 -ffreestanding -fno-pie -fno-stack-protector -fno-exceptions "
                 "-nostdlib -static -no-pie -I\"$source\" runtime_guest.cpp "
                 "\"$source/guest/runtime/entry.cpp\" -o guest.elf\n"
                 "pvlab run guest.elf --vcpus 2 --pcpus 1 --timeout 60s"),
              StartsWith("counted to 200000\n"));
}

}  // namespace
}  // namespace pvlab
