#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "lab/results/report/report.hpp"
#include "lab/text/text.hpp"
#include "tests/support/made_up_runs.hpp"

namespace pvlab {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::string rendered(const Batch& batch, std::string (*render)(const Report&)) {
  const std::vector<ScenarioSummary> scenarios = summarise(batch);
  return render({{}, batch.runs, scenarios});
}

Measurement image_run(UserImage image) {
  return {"dedicated", 0, {resolve({{}, std::move(image)}, std::vector{HostCpu{0}}).config}};
}

TEST(Json, HasEachFigureUnderItsPublishedKey) {
  Batch batch{{made_up_run("mcs", 1000, {1ms, 2ms, 3ms, 994ms})}};
  batch.runs[0].result.total.injected = {5, 4, 3, 2};
  batch.runs[0].result.total.exits = {10, 20};
  const json document = json::parse(rendered(batch, render_json)).flatten();
  const json expected = json::parse(R"({"schema": 1, "runs": [{
    "config": {"engine": "kvm", "scheduler": "vmm", "lock": "mcs", "workload": "simple", "vms": 1,
               "vcpus": 2, "pcpus": 2, "seed": 1, "hold_ns": 200, "memory_bytes": 67108864},
    "status": "ok", "elapsed_ns": 1000000000, "acquisitions": 1000, "acquisitions_per_s": 1000.0,
    "violations": 0, "fairness": 0.5,
    "wait_ns": {"p50": 40, "p99": 900, "p999": 5000, "max": 3000000},
    "lock_time_ns": {"held_running": 1000000, "held_preempted": 2000000,
                     "free_with_waiters": 3000000, "free": 994000000},
    "injected": {"holder": 5, "waiter": 4, "outside": 3}, "missed_injections": 2,
    "events": {"lock_slowpath": 0}, "exits": {"total": 30, "timer": 10},
    "vms": [{"lock": "mcs", "workload": "simple", "acquisitions": 1000, "wait_ns": {"p50": 40}}],
    "vcpus": [{"vm": 0, "id": 0, "acquisitions": 1000},
              {"id": 1, "run_ns": 500000000, "steal_ns": 250000000, "halt_ns": 250000000}]}]})")
                            .flatten();
  for (const auto& item : expected.items()) {
    EXPECT_EQ(document.at(item.key()).dump(), item.value().dump()) << item.key();
  }
}

TEST(Json, HasNullForWhatWasNotMeasured) {
  const Batch batch{
      {made_up_run("mcs", 1, {1ms, std::nullopt, 0ms, 999ms}), image_run({"\xff.elf"})}};
  const json runs = json::parse(rendered(batch, render_json)).at("runs");
  for (const char* path : {"/0/lock_time_ns/held_preempted", "/1/acquisitions", "/1/fairness",
                           "/1/acquisitions_per_s", "/1/wait_ns/max", "/1/config/lock"}) {
    EXPECT_TRUE(runs.at(json::json_pointer(path)).is_null()) << path;
  }
}

// Good for rows without quoted commas.
std::map<std::string, std::string> first_row(const std::string& csv) {
  const std::vector<std::string_view> lines = split(csv, '\n');
  const std::vector<std::string_view> columns = split(lines.at(0), ',');
  const std::vector<std::string_view> values = split(lines.at(1), ',');
  std::map<std::string, std::string> row;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    row[std::string(columns[i])] = values.at(i);
  }
  EXPECT_EQ(row.size(), values.size());
  return row;
}

TEST(Csv, HasEachValueUnderItsOwnColumn) {
  Measurement run = made_up_run("mcs", 1000, {1ms, std::nullopt, 3ms, 996ms});
  const auto row = first_row(rendered({{run}}, render_csv));
  EXPECT_EQ(row.at("lock"), "mcs");
  EXPECT_EQ(row.at("vcpus"), "2");
  EXPECT_EQ(row.at("acquisitions"), "1000");
  EXPECT_EQ(row.at("wait_ns_p99"), "900");
  EXPECT_EQ(row.at("lock_time_ns_held_preempted"), "");
  EXPECT_EQ(row.at("steal_share"), "0.25");
}

TEST(Csv, KeepsUsersTextAsText) {
  const std::string csv = rendered({{image_run({"=1+1,\"x\"\n.elf", {"@sum"}})}}, render_csv);
  EXPECT_THAT(csv, HasSubstr(R"(,"'=1+1,""x""\x0a.elf",'@sum,)"));
  EXPECT_EQ(std::count(csv.begin(), csv.end(), '\n'), 2);
}

TEST(Csv, HasItsHeaderWhenNothingRan) {
  EXPECT_THAT(rendered({}, render_csv), testing::StartsWith("scenario,repetition,engine,"));
}

}  // namespace
}  // namespace pvlab
