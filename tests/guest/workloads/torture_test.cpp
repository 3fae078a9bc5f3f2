// Every lock under random preemption and nested interrupts, until its slow paths have been reached.
#include <algorithm>
#include <set>

#include "experiments.hpp"
#include "lab/options/selection.hpp"
#include "tests/support/needs_kvm.hpp"

namespace pvlab {
namespace {

using Names = std::set<std::string>;

// The counters that each lock must reach. tas has no path but its one loop.
const std::map<std::string, Names> slow_paths{
    {"tas", {}},
    {"tas-backoff", {"tas_backoff"}},
    {"ticket", {"ticket_wait"}},
    {"preemptable-ticket", {"ticket_wait", "ticket_out_of_turn"}},
    {"mcs", {"mcs_wait", "mcs_handover"}},
    {"qspinlock", {"lock_pending", "lock_slowpath", "lock_use_node2"}},
    {"virt-spinlock", {"virt_test_and_set"}},
    {"pv-qspinlock",
     {"lock_slowpath", "lock_use_node2", "pv_lock_stealing", "pv_wait_node", "pv_wait_early",
      "pv_wait_head", "pv_kick_deferred", "pv_kick_unlock", "pv_kick_wake"}},
    {"cna",
     {"lock_pending", "lock_slowpath", "lock_use_node2", "cna_reorder", "cna_flush", "cna_splice",
      "cna_shuffle_skipped", "cna_priority_kept"}},
    {"qrwlock",
     {"rwlock_read_slowpath", "rwlock_read_in_interrupt", "rwlock_write_slowpath",
      "rwlock_write_waiting"}},
    {"owner-yield",
     {"yield_lock_stealing", "yield_to_owner", "yield_to_predecessor", "yield_must_queue"}},
    {"steady",
     {"steady_steal", "steady_head_vacant", "steady_queued", "steady_claim", "steady_yield",
      "steady_skip", "steady_head_replaced", "steady_head_expired", "steady_sleep", "steady_wary"}},
    {"auto", {"lock_slowpath", "pv_wait_head", "pv_kick_unlock"}},
};

// Options that take a lock down other paths, or down rare ones more often. After a round with the
// defaults, these take turns.
const std::map<std::string, std::vector<Values>> variants{
    {"qspinlock", {{{"lock", "qspinlock:tail-exchange=loop:pending-loops=1"}}}},
    {"pv-qspinlock",
     {{{"lock", "pv-qspinlock:wait-early=preempted:spin-threshold=64:check-period=4"}}}},
    {"cna",
     {{{"lock", "cna:shuffle-reduction=1:threshold=20us"}, {"nodes", "2"}},
      // With every successor remote and no flush, the primary queue runs empty.
      {{"lock", "cna:shuffle-reduction=1:threshold=1s"}, {"nodes", "6"}}}},
    {"steady",
     {{{"lock", "steady:rows=1:streak=0:stay=0:sleep=50us"}},
      // Without hints a stopped head can only expire.
      {{"lock", "steady:look-period=1us"}, {"hide", "steal-time"}}}},
    {"qrwlock", {{{"lock", "qrwlock:inner=ticket"}}}},
};

std::vector<std::string> real_locks() {
  std::vector<std::string> names;
  for (const CatalogueEntry& lock : lock_catalogue()) {
    if (lock.name != "broken") {
      names.push_back(lock.name);
    }
  }
  return names;
}

// Short slices keep a fair lock moving although each handover may wait for one.
Values torture(const std::string& lock, const std::string& engine) {
  return {{"engine", engine},
          {"lock", lock},
          {"workload", "stress:interrupt-every=10:long-every=100"},
          {"vcpus", "6"},
          {"nodes", "2"},
          {"think", "200ns"},
          {"slice", "100us"},
          {"preempt", "random:every=2ms:for=1ms:times=random"},
          {"warm-up", "0"}};
}

class Torture : public testing::TestWithParam<std::string> {
 protected:
  // Rounds go on until everything has been seen, so a loaded machine only takes longer.
  static void run_until_all_is_reached(Values values) {
    ASSERT_TRUE(slow_paths.contains(GetParam())) << "list this lock's slow paths above";
    Names missing = slow_paths.at(GetParam());
    missing.insert({"read", "trylock", "failed_trylock", "nested_in_wait", "preempted_waiter"});
    const auto reached = [&](const char* name, u64 count) {
      if (count != 0) {
        missing.erase(name);
      }
    };
    const std::vector<Values> others =
        variants.contains(GetParam()) ? variants.at(GetParam()) : std::vector<Values>{};
    // QEMU runs one CPU at a time, and so some races never happen there.
    const bool is_in_qemu = values["engine"] == "kvm" && is_emulated();
    const std::size_t most_rounds = is_in_qemu ? 12 : 100;
    for (std::size_t round = 0; round <= others.size() || (round < most_rounds && !missing.empty());
         ++round) {
      values["seed"] = std::to_string(round);
      if (is_in_qemu) {
        values["slice"] = round % 2 == 0 ? "500us" : "10ms";
      }
      const RunResult result =
          run(round == 0 || others.empty() ? values : with(others[round % others.size()], values));
      ASSERT_TRUE(result.status == RunStatus::ok) << "seed " << round << ": " << result.failure;
      for (std::size_t i = 0; i < event_count; ++i) {
        reached(event_names.at(i), result.total.events.at(i));
      }
      for (std::size_t i = 0; i < acquisition_kind_names.size(); ++i) {
        reached(acquisition_kind_names.at(i), result.total.acquisition_kinds.at(i));
      }
      reached("preempted_waiter", result.total.injected.waiter);
    }
    if (is_in_qemu && !missing.empty()) {
      GTEST_SKIP() << "the lock held, but under emulation it never reached " << *missing.begin();
    }
    EXPECT_THAT(missing, testing::IsEmpty());
  }
};

TEST_P(Torture, OnKvm) {
  PVLAB_SKIP_WITHOUT_KVM();
  if (allowed_cpus().size() < 2) {
    GTEST_SKIP() << "races need two host CPUs";
  }
  // With a CPU for each vCPU, even a fair lock changes hands often enough for its races to show.
  const Values dedicated{{"vcpus", "2"},
                         {"pcpus", "2"},
                         {"duration", "200ms"},
                         {"workload", "stress:locks=1:interrupt-every=500"}};
  figures_of_good(with(dedicated, torture(GetParam(), "kvm")));
  run_until_all_is_reached(
      with({{"pcpus", "2"}, {"pin", "true"}, {"duration", "500ms"}}, torture(GetParam(), "kvm")));
}

TEST_P(Torture, OnTheSimulator) {
  run_until_all_is_reached(
      with({{"pcpus", "4"}, {"duration", "250ms"}}, torture(GetParam(), "sim")));
}

INSTANTIATE_TEST_SUITE_P(, Torture, testing::ValuesIn(real_locks()), [](const auto& lock) {
  std::string name = lock.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
});

TEST(TortureControl, CatchesTheBrokenLock) {
  EXPECT_TRUE(run(with({{"duration", "5ms"}}, torture("broken", "sim"))).status ==
              RunStatus::violation);
}

// The options refuse this workload, because it deadlocks.
TEST(TortureControl, CatchesAHolderWhoseFlushIsNeverAnswered) {
  Config config = resolve({simulated({{"duration", "150ms"}})}, allowed_cpus()).config;
  config.programs.front().workload =
      select_from(workload_catalogue(), "unmap:flush=in-lock:masked=50", "workload");
  EXPECT_TRUE(run_experiment(config).status == RunStatus::hang);
}

}  // namespace
}  // namespace pvlab
