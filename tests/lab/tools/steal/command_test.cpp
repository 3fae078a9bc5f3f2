// Real guests: through the sampling hook, and through the program.
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "lab/tools/steal/view.hpp"
#include "lab/tools/steal/watch.hpp"
#include "tests/support/kvm_fixture.hpp"

namespace pvlab::steal {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

struct Printed {
  int status;
  std::string text;
};

Printed shell(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  std::string text;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) {
    text.push_back(static_cast<char>(byte));
  }
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, text};
}

Printed pvlab_steal(const std::string& arguments) {
  return shell("'" PVLAB_PROGRAM "' steal " + arguments);
}

void expect_whole(const Json& frame, std::size_t vcpus) {
  const auto sum = [](const Json& row) {
    return row["run_ns"].get<i64>() + row["halt_ns"].get<i64>() + row["steal_ns"].get<i64>();
  };
  ASSERT_EQ(frame["vcpus"].size(), vcpus);
  for (const Json& row : frame["vcpus"]) {
    EXPECT_EQ(sum(row), frame["elapsed_ns"]);
  }
  EXPECT_EQ(sum(frame["all"]), frame["elapsed_ns"].get<i64>() * static_cast<i64>(vcpus));
}

class Sampling : public SchedulerTest {};

TEST_P(Sampling, TimesAddUpAndRecordsGrow) {
  config.cpus.resize(1);
  config.shape.vcpus_per_vm = 3;
  config.image = {GUEST_FOLDER "/spin_or_wait_guest.elf", {}};
  std::vector<Snapshot> taken;
  const auto has_seen_enough = [&] {
    const std::vector<Counters>& vcpus = taken.back().vcpus;
    return taken.size() > 5 && vcpus[0].times.halt > 0ns && vcpus[1].record &&
           vcpus[1].record->steal > 0;
  };
  const RunResult result = watch_run(
      config, {10ms, [&](const Snapshot& each) { taken.push_back(each); }, has_seen_enough});
  ASSERT_EQ(result.status, RunStatus::interrupted) << result.failure;

  for (const Snapshot& snapshot : taken) {
    for (const Counters& vcpu : snapshot.vcpus) {
      EXPECT_EQ(vcpu.times.run + vcpu.times.halt + vcpu.times.steal, snapshot.time);
    }
    EXPECT_EQ(snapshot.vcpus[1].times.halt, 0ns);
  }
  EXPECT_FALSE(taken.front().vcpus[1].record);
  EXPECT_EQ(taken.back().time, result.elapsed);
  EXPECT_EQ(taken.back().vcpus[1].times.steal, result.vcpus[1].times.steal);
  EXPECT_GT(result.vcpus[1].times.steal, 0ns);
}

PVLAB_UNDER_EACH_SCHEDULER(Sampling);

class StealCommand : public KvmTest {};

TEST_F(StealCommand, ShowsExactlyCountIntervalsOfAnOvercommittedGuest) {
  const Printed printed = pvlab_steal("--interval 20ms --count 3 --format json --records");
  ASSERT_EQ(printed.status, 0);
  const Json json = Json::parse(printed.text);
  ASSERT_EQ(json["intervals"].size(), 3U);
  i64 elapsed = 0;
  for (const Json& frame : json["intervals"]) {
    expect_whole(frame, 4);
    elapsed += frame["elapsed_ns"].get<i64>();
    EXPECT_EQ(frame["time_ns"], elapsed);
    EXPECT_EQ(frame["vcpus"][0]["record_bytes"].get<std::string>().size(), 128U);
  }
  expect_whole(json["average"], 4);
  EXPECT_EQ(json["average"]["elapsed_ns"], elapsed);
  // One host CPU cannot have run for longer than that.
  EXPECT_LE(json["average"]["all"]["run_ns"], elapsed);
  EXPECT_EQ(json["average"]["all"]["halt_ns"], 0);
}

TEST_F(StealCommand, HasNoRecordedStealIfThatIsHidden) {
  const Printed printed = pvlab_steal("--interval 10ms --count 1 --format json --hide steal-time");
  EXPECT_TRUE(Json::parse(printed.text).at("average").at("all").at("recorded_steal_ns").is_null());
}

TEST_F(StealCommand, ShowsKvmsOwnFigureUnderTheHostScheduler) {
  EXPECT_THAT(pvlab_steal("--interval 10ms --count 1 --scheduler host").text, HasSubstr("%kvm-st"));
}

TEST_F(StealCommand, EndsWithAnImageAndKeepsItsConsoleOutOfTheData) {
  const Printed good = pvlab_steal("'" GUEST_FOLDER
                                   "/spin_or_wait_guest.elf"
                                   "' --format json -- 0 2>/dev/null");
  EXPECT_EQ(good.status, 0);
  expect_whole(Json::parse(good.text)["average"], 1);
  const Printed bad = pvlab_steal("'" GUEST_FOLDER
                                  "/spin_or_wait_guest.elf"
                                  "' -- 7 2>&1");
  EXPECT_EQ(bad.status, 1);
  EXPECT_THAT(bad.text, testing::AllOf(HasSubstr("hi\n"), HasSubstr("exited with code 7")));
}

TEST_F(StealCommand, ClosesItsJsonWhenInterrupted) {
  // The first line is the process's id, and the signal follows its first output.
  const Printed printed =
      shell("sh -c 'echo $$; exec \"$0\" steal --interval 10ms --format json' '" PVLAB_PROGRAM
            "' | { read -r id; read -r line; kill -TERM \"$id\"; echo \"$line\"; cat; }");
  expect_whole(Json::parse(printed.text)["average"], 4);
}

TEST_F(StealCommand, StopsWhenItsReaderLeaves) {
  EXPECT_THAT(pvlab_steal("--interval 10ms --format csv 2>/dev/null | head -1").text,
              testing::StartsWith("span,row,"));
}

TEST(StealUsage, RefusesWhatItCannotDo) {
  for (const auto& [arguments, message] :
       std::map<std::string, std::string>{{"--engine native", "--engine kvm"},
                                          {"--interval 1", "--interval"},
                                          {"--count 0", "--count"},
                                          {"--pid x", "--pid"},
                                          {"--pid $$ --vcpus 2", "--vcpus is for a guest"},
                                          {"--pid $$ --records", "--records is for a guest"},
                                          {"--pid $$", "no vCPU threads"}}) {
    const Printed printed = pvlab_steal(arguments + " 2>&1");
    EXPECT_EQ(printed.status, 2) << arguments;
    EXPECT_THAT(printed.text, HasSubstr(message));
  }
}

TEST(JsonView, IsWholeWithoutAnyInterval) {
  const Json json = Json::parse(json_view({})->finish(std::nullopt));
  EXPECT_TRUE(json.at("intervals").empty());
  EXPECT_TRUE(json.at("average").is_null());
}

}  // namespace
}  // namespace pvlab::steal
