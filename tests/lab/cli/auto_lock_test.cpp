// `--lock auto`: what the report says it chose must be what the guest's counters show.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using nlohmann::json;
using testing::HasSubstr;

const std::string simulate = "pvlab run --engine sim --duration 2ms ";

TEST_F(Shell, AutoRunsTheLockThatItReports) {
  const std::array cases{std::pair{"--vcpus 8", "pv-qspinlock"},
                         std::pair{"--vcpus 8 --nodes 2", "pv-qspinlock"},
                         std::pair{"--vcpus 8 --hide kick", "virt-spinlock"},
                         std::pair{"--vcpus 8 --hide hypervisor --nodes 1", "qspinlock"},
                         std::pair{"--vcpus 8 --hide hypervisor --nodes 2", "cna"},
                         std::pair{"--vcpus 1", "qspinlock"}};
  for (const auto& [options, expected] : cases) {
    SCOPED_TRACE(options);
    const Outcome outcome = run(simulate + "--lock auto --format json " + options);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const json result = json::parse(outcome.out).at("runs").at(0);
    EXPECT_EQ(result.at("auto_choice").at("lock"), expected);

    const Outcome direct = run(simulate + "--format json --lock " + expected + " " + options);
    const json events = json::parse(direct.out).at("runs").at(0).at("events");
    for (const char* event : {"lock_pending", "lock_slowpath", "virt_test_and_set",
                              "cna_shuffle_skipped", "pv_lock_stealing"}) {
      EXPECT_EQ(result.at("events").at(event) != 0, events.at(event) != 0) << event;
    }
  }
}

TEST_F(Shell, EveryFormatSaysWhatAutoChoseAndWhy) {
  for (const char* format : {"table", "json", "csv"}) {
    const Outcome outcome = run(simulate + "--lock auto --vcpus 2 --format " + format);
    EXPECT_THAT(outcome.out, HasSubstr("pv-qspinlock"));
    EXPECT_THAT(outcome.out, HasSubstr("the hypervisor offers wait and kick"));
  }
  const Outcome native = run("pvlab run --engine native --lock auto --vcpus 2 --duration 10ms");
  EXPECT_THAT(native.out, HasSubstr("chose qspinlock at boot, because it sees no hypervisor"));
}

TEST_F(Shell, AutoHasAQueueHeadOnlyIfItsChoiceHas) {
  const std::string command = simulate + "--lock auto --vcpus 4 --preempt head";
  EXPECT_EQ(run(command).status, 0);
  const Outcome refused = run(command + " --hide kick");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("auto has no queue head"));
}

TEST_F(Shell, TheTableShowsKicksAndCascades) {
  const Outcome outcome =
      run("pvlab run --engine sim --lock pv-qspinlock:spin-threshold=256 --vcpus 8 --duration 20ms "
          "--preempt holder:every=2ms:for=200us");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("kicks +on average .* to send"));
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("cascades +[0-9.]+ waiters on average, [0-9]+ at most"));
}

}  // namespace
}  // namespace pvlab
