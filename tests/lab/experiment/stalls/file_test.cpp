// The file that --trace writes, against the format's rules and the run's own totals.
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

i64 nanoseconds(const Json& microseconds) {
  return std::llround(microseconds.get<double>() * 1000);
}

struct Slice {
  i64 start;
  i64 end;
  std::string name;
  Json arguments;
};

// Reading it checks the format's rules.
class TraceFile {
 public:
  explicit TraceFile(const std::string& text) : document_(Json::parse(text)) {
    for (const Json& event : document_.at("traceEvents")) {
      read(event);
    }
    for (const auto& [id, ends] : arrows_) {
      EXPECT_TRUE(ends.contains("s") && ends.contains("f") && ends.at("s") < ends.at("f")) << id;
    }
  }

  [[nodiscard]] const Json& runs() const { return document_.at("otherData").at("runs"); }
  [[nodiscard]] std::size_t arrow_count() const { return arrows_.size(); }
  [[nodiscard]] bool has_row(const Json& pid, const std::string& name) const {
    return tids_.contains({pid, name});
  }
  std::vector<Slice>& row(const Json& pid, const std::string& name) {
    return slices_[tids_.at({pid, name})];
  }
  [[nodiscard]] i64 last_count(const Json& pid, const std::string& name) const {
    return counters_.at({pid, name});
  }

 private:
  using Name = std::pair<int, std::string>;  // with its pid

  void read(const Json& event) {
    const std::string phase = event.at("ph");
    const int tid = event.at("tid");
    if (phase == "M") {
      if (event.at("name") == "thread_name") {
        tids_[{event.at("pid"), event.at("args").at("name")}] = tid;
        slices_[tid];
      }
      return;
    }
    const i64 time = nanoseconds(event.at("ts"));
    EXPECT_GE(time, 0);
    if (phase == "X") {
      std::vector<Slice>& row = slices_.at(tid);
      EXPECT_GE(time, row.empty() ? 0 : row.back().end) << event;
      EXPECT_GE(event.at("dur"), 0);
      row.push_back({time, time + nanoseconds(event["dur"]), event.at("name"), event.at("args")});
    } else if (phase == "s" || phase == "f") {
      const Slice& mark = slices_.at(tid).at(slices_[tid].size() - 1);
      EXPECT_TRUE(time >= mark.start && time < mark.end) << event;
      EXPECT_TRUE(arrows_[event.at("id")].emplace(phase, time).second) << event;
    } else if (phase == "C") {
      i64& count = counters_[{event.at("pid"), event.at("name")}];
      const i64 next = std::llround(event.at("args").at("ms").get<double>() * 1e6);
      EXPECT_GE(next, std::exchange(count, next)) << event;
    } else {
      EXPECT_EQ(phase, "i");
    }
  }

  Json document_;
  std::map<Name, int> tids_;
  std::map<int, std::vector<Slice>> slices_;
  std::map<u64, std::map<std::string, i64>> arrows_;
  std::map<Name, i64> counters_;
};

i64 time_in(const std::vector<Slice>& row, std::initializer_list<const char*> prefixes) {
  i64 total = 0;
  for (const Slice& slice : row) {
    for (const char* prefix : prefixes) {
      total += slice.name.starts_with(prefix) ? slice.end - slice.start : 0;
    }
  }
  return total;
}

void expect_totals(TraceFile& trace, const Json& about, const Json& run) {
  const Json& pids = about.at("pids");
  i64 run_time = 0;
  u64 dropped = 0;
  for (const Json& vcpu : run.at("vcpus")) {
    const Json& pid = pids.at(1 + vcpu["vm"].get<std::size_t>());
    const std::string name = "vCPU " + vcpu["id"].dump();
    const std::vector<Slice>& scheduling = trace.row(pid, name + " scheduling");
    EXPECT_EQ(time_in(scheduling, {"running"}), vcpu["run_ns"]);
    EXPECT_EQ(time_in(scheduling, {"preempted", "injected"}), vcpu["steal_ns"]);
    EXPECT_EQ(time_in(scheduling, {"injected"}), vcpu["injected_ns"]);
    EXPECT_EQ(time_in(scheduling, {"halted", "stopped"}), vcpu["halt_ns"]);
    EXPECT_EQ(trace.last_count(pid, name + " steal"), vcpu["steal_ns"]);
    run_time += vcpu["run_ns"].get<i64>();
    ASSERT_EQ(trace.has_row(pid, name + " lock"), !vcpu["acquisitions"].is_null());
    u64 acquisitions = 0;
    for (const std::string& row : {name + " lock", name + " lock in interrupts"}) {
      for (const Slice& slice :
           trace.has_row(pid, row) ? trace.row(pid, row) : std::vector<Slice>{}) {
        const u64 omitted = slice.arguments.value("acquisitions", u64{0});
        acquisitions += omitted + (slice.arguments.contains("number") ? 1 : 0);
        dropped += omitted;
      }
    }
    EXPECT_EQ(acquisitions, vcpu["acquisitions"].is_null() ? Json(0) : vcpu["acquisitions"]);
  }
  EXPECT_EQ(dropped, about["dropped"]["acquisitions"]);
  for (int pcpu = 0; pcpu < run["config"]["pcpus"]; ++pcpu) {
    run_time -= time_in(trace.row(pids[0], "pCPU " + std::to_string(pcpu)), {""});
  }
  EXPECT_EQ(run_time, 0);
}

void expect_stalls_drawn(TraceFile& trace, const Json& about, const Json& run) {
  for (const Json& stall : run.at("stalls")) {
    const i64 start = stall["start_ns"];
    const std::string row =
        "vCPU " + stall["vcpu"].dump() + (stall["in_interrupt"] ? " lock in interrupts" : " lock");
    EXPECT_THAT(trace.row(about["pids"].at(1 + stall["vm"].get<std::size_t>()), row),
                testing::Contains(testing::FieldsAre(
                    testing::_, start + stall["wait_ns"].get<i64>(), "wait", testing::_)));
  }
}

template <class Base>
class Traced : public Base {
 protected:
  // Returns the trace, having checked each of its runs.
  TraceFile check(const std::string& arguments) {
    const Outcome outcome = this->run("pvlab " + arguments + " --trace t.json --output r.json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    notice = outcome.err;
    runs = Json::parse(this->contents("r.json")).at("runs");
    TraceFile trace(this->contents("t.json"));
    EXPECT_FALSE(trace.runs().empty());
    for (const Json& about : trace.runs()) {
      expect_totals(trace, about, runs.at(about.at("run").get<std::size_t>()));
      expect_stalls_drawn(trace, about, runs.at(about.at("run").get<std::size_t>()));
    }
    return trace;
  }

  Json runs;
  std::string notice;
};

using SimulatedTrace = Traced<Shell>;
using KvmTrace = Traced<ShellWithKvm>;

TEST_F(SimulatedTrace, AShortRunIsWhole) {
  check("run --engine sim --lock mcs --vcpus 2 --duration 1ms");
  EXPECT_THAT(notice, HasSubstr("nothing dropped"));
}

TEST_F(SimulatedTrace, EveryKickIsAnArrow) {
  const TraceFile trace = check(
      "run --engine sim --lock pv-qspinlock --vms 2 --vcpus 4 --pcpus 3 --think 20us --hold 20us "
      "--duration 30ms --preempt holder:every=5ms:for=2ms");
  EXPECT_GT(trace.arrow_count(), 0);
  EXPECT_EQ(trace.arrow_count(), runs[0]["exits"]["kick"]);
}

TEST_F(SimulatedTrace, EveryIpiIsAnArrowOrCountedAsDropped) {
  const TraceFile trace =
      check("run --engine sim --workload ipi:targets=3 --vcpus 4 --duration 1ms");
  EXPECT_EQ(trace.arrow_count() + trace.runs()[0]["dropped"]["signals"].get<u64>(),
            3 * runs[0]["exits"]["send_ipi"].get<u64>());
  EXPECT_GT(trace.arrow_count(), 0);
}

TEST_F(SimulatedTrace, LocksTakenInHandlersHaveRowsOfTheirOwn) {
  const TraceFile trace =
      check("run --engine sim --workload mixed:locks=4:interrupt-every=5 --vcpus 3 --duration 1ms");
  EXPECT_TRUE(trace.has_row(trace.runs()[0]["pids"][1], "vCPU 0 lock in interrupts"));
}

TEST_F(SimulatedTrace, AComparisonSharesTheRoomAndKeepsItsStalls) {
  const TraceFile trace = check(
      "compare --engine sim --lock tas,ticket --vcpus 2 --duration 4ms --repeat 9 "
      "--preempt holder:every=2ms:for=500us");
  EXPECT_EQ(trace.runs().size(), 16);
  EXPECT_THAT(notice, HasSubstr("16 of 18 runs; dropped"));
}

TEST_F(KvmTrace, TheBuiltInGuest) {
  check("run --lock pv-qspinlock --vcpus 3 --pcpus 1 --think 20us --hold 5us --duration 50ms");
}

TEST_F(KvmTrace, AnImageHasNoLockRows) {
  check("run $echo --vcpus 2 --pcpus 1");
  EXPECT_TRUE(runs[0]["stalls"].empty());
}

TEST_F(Shell, ATraceThatCannotBeKeptIsRefusedBeforeTheRun) {
  const std::string start = "echo old >kept; ln -sf new link; pvlab run --duration 3600s --engine ";
  for (const auto& [options, message] : std::map<std::string, std::string>{
           {"sim --trace missing/t.json", "Give --trace a file in a writable folder"},
           {"sim --trace -", "needs a file"},
           {"sim --trace kept --output ./kept", "the file of --output"},
           {"sim --trace link --output new", "the file of --output"},
           {"sim --trace kept >>kept", "standard output"},
           {"native --trace kept", "Use kvm or sim"}}) {
    const Outcome outcome = run(start + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(contents("kept"), "old\n");
  }
}

TEST_F(Shell, TheTableGivesTheLongestWaitsWithTheirCauses) {
  const Outcome outcome =
      run("pvlab run --engine sim --lock mcs --duration 20ms --preempt holder:every=10ms:for=2ms");
  EXPECT_THAT(outcome.out, testing::ContainsRegex("Longest waits\n.*: the holder, vCPU [0-9], was "
                                                  "preempted for 2(\\.0)?ms"));
}

}  // namespace
}  // namespace pvlab
