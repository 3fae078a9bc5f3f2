#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "lab/results/saved/checksum.hpp"
#include "lab/runs/summary.hpp"
#include "lab/text/text_file.hpp"
#include "planning.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal(const std::string& text) {
  try {
    plan_of(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(SweepPlan, VisitsEveryCellInEachRoundAndRotatesTheLocks) {
  const SweepPlan plan = plan_of("lock = ['tas', 'mcs']\nvcpus = [1, 2]\nrepeat = 2\nseed = 7");
  std::vector<std::string> runs;
  for (std::size_t i = 0; i < plan.runs.size(); ++i) {
    const PlannedRun run = plan.run(i);
    runs.push_back(run.scenario + " " + contender_name(run.config) + " " +
                   std::to_string(run.config.seed));
  }
  EXPECT_THAT(runs,
              ElementsAre("vcpus=1 tas 7", "vcpus=1 mcs 7", "vcpus=2 tas 7", "vcpus=2 mcs 7",
                          "vcpus=1 mcs 8", "vcpus=1 tas 8", "vcpus=2 mcs 8", "vcpus=2 tas 8"));
}

TEST(SweepPlan, GroupsInheritReplaceAndUnsetKeys) {
  const SweepPlan plan = plan_of(R"(hold = ["1us", "2us"]
    preempt = "holder"
    [[group]]
    title = "big"
    machine = "skylake"
    pcpus = 8
    overcommit = 3
    [[group]]
    hold = "5us"
    preempt = "none"
    vcpus = 4
    overcommit = 2
    hide = [[], ["ipi", "kick"]])");
  ASSERT_EQ(plan.points.size(), 4U);
  EXPECT_EQ(plan.points[1].cell, "big, hold=2us");
  EXPECT_EQ(plan.points[1].config.shape.vcpus_per_vm, 24U);
  EXPECT_EQ(plan.points[1].config.preemptions.size(), 1U);
  EXPECT_EQ(plan.points[2].cell, "group 2, hide=none");
  EXPECT_EQ(plan.points[3].cell, "group 2, hide=ipi,kick");
  EXPECT_EQ(plan.points[3].config.cpus.size(), 2U);
  EXPECT_EQ(plan.points[3].config.hold, 5us);
  EXPECT_TRUE(plan.points[3].config.preemptions.empty());
}

TEST(SweepPlan, AFileIsTheSameStudyHoweverItWasSaved) {
  const std::string clean =
      "lock = [\"tas\", \"mcs\"]\nvcpus = 2\nhold = \"2us\"\nwarm-up = \"1ms\"\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : clean) {
    utf16 += {letter, '\0'};
  }
  for (const std::string& form : std::vector<std::string>{
           "\xef\xbb\xbf" + clean, utf16, "title = 'new'\nschema = 1\n" + clean,
           "lock = [\"tas\", \"mcs\"]\r\nvcpus = 2\r\nhold = \"2us\"\r\nwarm-up = \"1ms\"",
           "LOCK = ['TAS', ' Mcs ',]\nVcpus = [2]\nhold = '2 US'\nWarm_Up = ['1000us'] # a note",
           "warm-up = '1ms'\nhold = '2\xb5s'\nvcpus = '2'\nlock = [\n\t'tas',\n\t'mcs'\n]",
           "lock = ['tas', 'mcs']\nvcpus = 2.0\nhold = '0.002ms'\nwarm-up = '1ms'"}) {
    EXPECT_EQ(plan_of(form).id, plan_of(clean).id) << form;
  }
  for (const char* more :
       {"seed = 2", "repeat = 2", "think = '2us'", "pcpus = 1", "engine = 'sim'"}) {
    EXPECT_NE(plan_of(clean + more).id, plan_of(clean).id) << more;
  }
}

TEST(SweepPlan, IsTheSameSweepOnOtherCpusOfABatchSystem) {
  EXPECT_EQ(plan_of("vcpus = 2", {HostCpu{8}, HostCpu{12}}).id, plan_of("vcpus = 2").id);
}

TEST(SweepPlan, RefusalsNameTheFileTheLineAndTheRemedy) {
  EXPECT_THAT(refusal("seed = 1\nlokc = 'tas'"),
              AllOf(HasSubstr("s.toml:2:"), HasSubstr("mean 'lock'")));
  EXPECT_THAT(refusal("lock = ['tas',\n'tiket']"),
              AllOf(HasSubstr("s.toml:2: lock"), HasSubstr("mean 'ticket'")));
  EXPECT_THAT(refusal("\nduration = 200"), AllOf(HasSubstr("s.toml:2: duration"), HasSubstr("ms")));
  EXPECT_THAT(refusal("duration = 200ms"), HasSubstr("s.toml:1:"));
  EXPECT_THAT(refusal("lock = 'tas'\nLock = 'mcs'"), HasSubstr("line 1 sets it too"));
  EXPECT_THAT(refusal("[[group]]\nvcpu = 2"),
              AllOf(HasSubstr("s.toml:2:"), HasSubstr("mean 'vcpus'")));
  EXPECT_THAT(refusal("vcpus = [2, 4]\nnodes = 3"),
              AllOf(HasSubstr("s.toml:2:"), HasSubstr("vcpus=2")));
  EXPECT_THAT(refusal("hold = ['1us', '1000ns']"), HasSubstr("same value twice"));
  EXPECT_THAT(refusal("lock = ['tas', 'TAS']"), HasSubstr("same value twice"));
  EXPECT_THAT(refusal("lock = []"), HasSubstr("empty axis"));
  EXPECT_THAT(refusal("repeat = [1, 2]"), HasSubstr("cannot be an axis"));
  EXPECT_THAT(refusal("overcommit = 2"), HasSubstr("exactly one"));
  EXPECT_THAT(refusal("overcommit = 2\nvcpus = 3"), HasSubstr("do not divide"));
  EXPECT_THAT(refusal("output = 'x'"), HasSubstr("--output on the command line"));
  EXPECT_THAT(refusal("schema = 2\nnew = 1"), HasSubstr("version 2"));
  EXPECT_THAT(refusal("# nothing"), HasSubstr("sets no option"));
  EXPECT_THAT(refusal("[[group]]\ntitle = 'a'\n[[group]]\ntitle = 'a'"),
              HasSubstr("another group"));
}

TEST(SweepPlan, TooManyRunsAreRefusedBeforeAnyPointIsLookedAt) {
  EXPECT_THAT(refusal("repeat = 10000\nlock = 'none such'\nseed = [1,2,3,4,5,6,7,8,9,10,11]"),
              HasSubstr("110000 runs, and the limit is 100000"));
}

TEST(SweepPlan, ShardsCoverEachRunOnceAndKeepRealCellsTogether) {
  const SweepPlan plan =
      plan_of("lock = ['tas', 'mcs']\nengine = ['sim', 'kvm']\nvcpus = [1, 2, 3]\nrepeat = 3");
  std::multiset<std::size_t> dealt;
  std::set<std::pair<std::string, u32>> real_cells;
  for (u32 number = 1; number <= 4; ++number) {
    for (const std::size_t index : plan.runs_of({number, 4})) {
      dealt.insert(index);
      if (!plan.is_simulated(index)) {
        real_cells.emplace(plan.run(index).scenario, number);
      }
    }
  }
  EXPECT_EQ(dealt.size(), 36U);
  EXPECT_EQ(std::set(dealt.begin(), dealt.end()).size(), 36U);
  EXPECT_EQ(real_cells.size(), 3U);
  for (const char* bad : {"0/3", "4/3", "1", "1/0", "a/b", "1/2/3"}) {
    EXPECT_THROW(parse_shard(bad), InputError) << bad;
  }
}

TEST(SweepPlan, TheExamplesAreValid) {
  const auto runs_in = [](const char* name) {
    return plan_of(read_small_file(std::filesystem::path(SOURCE_FOLDER "/examples") / name,
                                   largest_toml_bytes))
        .runs.size();
  };
  EXPECT_EQ(runs_in("first-sweep.toml"), 48U);
  EXPECT_EQ(runs_in("matrix.toml"), 6U * 4 * 3 * (9 + 9 + 8 + 6 + 2));
  // 12 locks in 84 simulated cells and 22 on KVM, as docs/steady.md reports them.
  EXPECT_EQ(runs_in("../lab/data/matrices/design.toml"), 12U * (84 + 22 * 3));
  EXPECT_EQ(runs_in("../lab/data/matrices/holdout-2.toml"), 12U * (84 + 22 * 3));
  EXPECT_EQ(runs_in("../lab/data/matrices/holdout-2-neighbours.toml"), 2U * 16 * 8);
  EXPECT_EQ(runs_in("../lab/data/matrices/threads.toml"), 12U * 28 * 5);
}

TEST(Checksum, IsCrc64Xz) { EXPECT_EQ(checksum("123456789"), "995dc9bbdf1939fa"); }

}  // namespace
}  // namespace pvlab
