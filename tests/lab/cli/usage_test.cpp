#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/inotify.h>

#include <array>

#include "lab/experiment/catalogue.hpp"
#include "lab/options/fields.hpp"
#include "tests/support/shell.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::string quick = "pvlab run --engine native --duration 5ms --warm-up 0 ";

TEST_F(Shell, BadInputGetsOneLineAndStatus2) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"comapre", "Did you mean 'compare'?"},
      {"--vcpus 2", "a command must come before"},
      {"run --vcpu=2", "Did you mean --vcpus?"},
      {"run --hold", "--hold needs a value"},
      {"run --hold --think 1us", "--hold needs a value"},
      {"run --hold 200", "200ns"},
      {"run --lock tiket", "Did you mean 'ticket'?"},
      {"run --lock tas --lock mcs", "pvlab compare"},
      {"run --lock $'\\e[2J'", "'\\x1b[2J'"},
      {"run --engine native --cpu-list 99999", "may not run on CPU 99999"},
      {"run --engine sim --cpu-list 99999", "has no CPU 99999"},
      {"run --format xml", "Choose from: table, json, csv, html"},
      {"run --duration 1h --output missing/a.json", "No such file"},
      {"run --duration 1h --output .", "Is a directory"},
      {"run .script --output .script", "would overwrite it"},
      {"run a.elf b.elf", "unexpected argument 'b.elf'"},
      {"run -- a", "none was named"},
      {"run qspinlock", "--lock qspinlock."},
      {"map ticket", "--lock ticket."},
      {"check mine.hpp", "--lock mine.hpp."},
      {"compare tas ticket", "--lock tas,ticket."},
      {"compare --lock tas, ticket mcs", "--lock tas,ticket,mcs."},
      {"new-lock mine >/dev/null; pvlab run --lock mine", "give its file: './mine.hpp'"},
      {"run \u2014lock tas", "Type two hyphens"},
      {"steal 1 3", "--interval 1s --count 3"},
      {"run --threads 4", "Did you mean --vcpus?"},
      {"run --json", "Did you mean --format json?"},
      {"compare -o a.json", "Did you mean --output?"},
      {"sweep a.toml --duration=1s", "Set duration in the sweep file"},
      {"compare a.elf", "`pvlab run` takes an image"}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = run("pvlab " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(outcome.err.find('\n'), outcome.err.size() - 1) << outcome.err;
  }
}

TEST_F(Shell, NoKvmIsStatus3) {
  for (const char* command :
       {"run --engine kvm", "compare --scheduler host", "run --ring 0", "doctor"}) {
    const Outcome outcome = run(std::string("pvlab ") + command + " --kvm-device absent");
    EXPECT_EQ(outcome.status, 3) << command;
    EXPECT_THAT(outcome.err, HasSubstr("--engine native"));
  }
}

TEST_F(Shell, HelpNamesEveryFieldAndFitsThePage) {
  const Outcome outcome = run("pvlab run --help");
  EXPECT_EQ(outcome.status, 0);
  for (const Field& field : config_fields()) {
    EXPECT_THAT(outcome.out, HasSubstr("  --" + field.name + " "));
  }
  EXPECT_EQ(
      run("{ pvlab -h; pvlab run -h; pvlab compare -h; pvlab list; } | grep '.\\{101\\}'").out, "");
  EXPECT_THAT(run("pvlab --version").out, testing::MatchesRegex("pvlab [0-9.]+\n"));
}

TEST_F(Shell, ListNamesEveryLockAndParameter) {
  const std::string listing = run("pvlab list").out;
  for (const CatalogueEntry& lock : lock_catalogue()) {
    EXPECT_THAT(listing, HasSubstr("\n  " + lock.name + " "));
    for (const CatalogueParameter& parameter : lock.parameters) {
      EXPECT_THAT(listing, HasSubstr(parameter.info.name));
    }
  }
}

TEST_F(Shell, OutputReplacesTheFileBehindALinkAndLeavesNothingElse) {
  const Outcome outcome =
      run("echo old >kept; chmod 640 kept; ln -s kept link.csv; " + quick +
          "--output link.csv && stat -c '%n %a' kept && readlink link.csv; ls -A | grep pvlab");
  EXPECT_EQ(outcome.out, "kept 640\nkept\n");
  EXPECT_THAT(contents("kept"), StartsWith("scenario,"));
}

// Whatever has a name while it is written is left behind by a kill.
TEST_F(Shell, OutputHasNoNameUntilItIsWhole) {
  const std::string folder = run("printf %s \"$PWD\"").out;
  const int trial = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
  if (trial < 0) {
    GTEST_SKIP() << "this file system has no O_TMPFILE";
  }
  close(trial);
  const FileDescriptor watch(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "watch a folder");
  ASSERT_GE(inotify_add_watch(watch.get(), folder.c_str(), IN_MODIFY), 0);
  EXPECT_EQ(run("for i in new old; do " + quick + "--output a.json || exit; done").status, 0);
  std::array<char, 65536> events{};
  const ssize_t size = read(watch.get(), events.data(), events.size());
  ASSERT_GT(size, 0);
  EXPECT_THAT(std::string(events.data(), static_cast<std::size_t>(size)),
              testing::Not(testing::AnyOf(HasSubstr(".pvlab-"), HasSubstr("a.json"))));
  EXPECT_THAT(contents("a.json"), HasSubstr("\"schema\""));
  EXPECT_EQ(run("ls -A | grep pvlab").out, "");
}

TEST_F(Shell, AWriteThatFailsKeepsTheOldFile) {
  const Outcome outcome = run("echo old >a.json; ulimit -f 1; " + quick + "--output a.json");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("Make room"));
  EXPECT_EQ(contents("a.json"), "old\n");
}

TEST_F(Shell, AFullDiskOrAClosedPipeIsReported) {
  const Outcome full = run(quick + ">/dev/full");
  EXPECT_EQ(full.status, 3);
  EXPECT_THAT(full.err, HasSubstr("No space left"));
  const Outcome closed = run("mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; " + quick + ">&4");
  EXPECT_EQ(closed.status, 3);
  EXPECT_THAT(closed.err, HasSubstr("Broken pipe"));
}

TEST_F(Shell, QuotedWordsComeThroughAShellUnchanged) {
  for (const std::string word :
       {"a b", "it's $(x) `y` \"z\" \\ !", "\x1b[2J\n7\xff'", "~", "*", ""}) {
    EXPECT_EQ(run("printf '<%s>' " + shell_word(word)).out, "<" + word + ">");
  }
}

}  // namespace
}  // namespace pvlab
