// Events are printed directly: as a JSON tree they would take a gigabyte.
#include "chrome_trace.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "lab/experiment/stalls/order.hpp"
#include "lab/experiment/stalls/trace.hpp"
#include "lab/options/rerun.hpp"
#include "lab/text/numbers.hpp"
#include "report.hpp"
#include "stalls.hpp"

namespace pvlab {
namespace {

// A path or a lock's name need not be UTF-8.
std::string text_of(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

// The format counts in microseconds. Printed from integers, they keep every nanosecond.
std::string microseconds(Nanos time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

// A "thread" of the format.
struct Row {
  u32 pid = 0;
  u32 tid = 0;
  Nanos busy_until{};
};

class Events {
 public:
  // Processes and threads draw on one series of ids, as on Linux: Perfetto relies on that.
  u32 add_process(const std::string& name) {
    const u32 pid = ++last_id_;
    add_names({pid, pid}, "process", name);
    return pid;
  }

  Row add_row(u32 pid, const std::string& name) {
    const Row row{pid, ++last_id_};
    add_names(row, "thread", name);
    return row;
  }

  // Slices must come in order. One that would overlap its predecessor starts later instead.
  Nanos add_slice(Row& row, std::string_view category, std::string_view name, Nanos start,
                  Nanos end, std::string_view arguments = "") {
    start = std::max(start, row.busy_until);
    row.busy_until = std::max(start, end);
    add(R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"cat":"{}","name":"{}","args":{{{}}}}})",
        row.pid, row.tid, microseconds(start), microseconds(row.busy_until - start), category, name,
        arguments);
    return start;
  }

  // An arrow joins two slices, so each end gets a mark of its own. Returns when it was placed.
  Nanos add_arrow_end(Row& row, bool is_head, u64 id, std::string_view name, Nanos time) {
    time = add_slice(row, "signal", fmt::format("{} {}", name, is_head ? "received" : "sent"), time,
                     std::max(time, row.busy_until) + mark_length);
    add(R"({{"ph":{},"pid":{},"tid":{},"ts":{},"cat":"signal","name":"{}","id":{}}})",
        is_head ? R"("f","bp":"e")" : R"("s")", row.pid, row.tid, microseconds(time), name, id);
    return time;
  }

  u64 new_arrow() { return ++last_arrow_; }

  void add_counter(u32 pid, std::string_view name, Nanos time, Nanos value) {
    add(R"({{"ph":"C","pid":{},"tid":{},"ts":{},"name":"{}","args":{{"ms":{}.{:06}}}}})", pid, pid,
        microseconds(time), name, value / 1ms, (value % 1ms).count());
  }

  void add_note(const Row& row, std::string_view name, Nanos time, const Json& arguments) {
    add(R"({{"ph":"i","s":"t","pid":{},"tid":{},"ts":{},"cat":"stall","name":"{}","args":{}}})",
        row.pid, row.tid, microseconds(time), name, text_of(arguments));
  }

  std::string finish(const Json& about) && {
    text_ += fmt::format("\n],\n\"displayTimeUnit\":\"ns\",\n\"otherData\":{}}}\n", text_of(about));
    return std::move(text_);
  }

 private:
  static constexpr Nanos mark_length = 2ns;

  template <class... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    text_ += std::exchange(separator_, ",\n");
    text_ += fmt::format(format, std::forward<Values>(values)...);
  }

  void add_names(const Row& row, std::string_view kind, const std::string& name) {
    add(R"({{"ph":"M","pid":{},"tid":{},"name":"{}_name","args":{{"name":{}}}}})", row.pid, row.tid,
        kind, text_of(name));
    add(R"({{"ph":"M","pid":{},"tid":{},"name":"{}_sort_index","args":{{"sort_index":{}}}}})",
        row.pid, row.tid, kind, row.tid);
  }

  std::string text_ = "{\"traceEvents\":[\n";
  const char* separator_ = "";
  u32 last_id_ = 0;
  u64 last_arrow_ = 0;
};

class RunWriter {
 public:
  RunWriter(Events& events, const RunResult& run, std::string title)
      : events_(events),
        run_(run),
        trace_(*run.trace),
        shape_(run.config.shape),
        title_(std::move(title)),
        signal_rows_(shape_.total_vcpus()) {}

  // Returns the ids of the processes that it made.
  std::vector<u32> write() {
    std::vector<u32> pids;
    if (sees_preemption()) {
      pids.push_back(events_.add_process(title_ + ": host"));
      write_pcpus(pids.back());
    }
    for (const VmId vm : IdRange<VmId>(shape_.vms)) {
      pids.push_back(events_.add_process(fmt::format("{}: VM {}", title_, number(vm))));
      for (const CpuId cpu : IdRange<CpuId>(shape_.vcpus_per_vm)) {
        write_vcpu(pids.back(), shape_.vcpu(vm, cpu));
      }
    }
    write_signals();
    return pids;
  }

 private:
  [[nodiscard]] bool sees_preemption() const { return run_.config.scheduler == SchedulerKind::vmm; }

  [[nodiscard]] Nanos offset(Instant time) const {
    return std::clamp(time, trace_.window.start, trace_.window.end) - trace_.window.start;
  }

  [[nodiscard]] std::string name_of(VcpuId vcpu) const {
    return fmt::format("vCPU {}", number(shape_.cpu_of(vcpu)));
  }

  [[nodiscard]] std::string_view name_of(const Spell& spell) const {
    switch (spell.state) {
      case VcpuState::running:
        return sees_preemption() ? "running" : "left to Linux";
      case VcpuState::runnable:
        return spell.activity == Activity::holding   ? "preempted holder"
               : spell.activity == Activity::waiting ? "preempted waiter"
                                                     : "preempted";
      case VcpuState::suspended:
        return spell.activity == Activity::holding   ? "injected holder"
               : spell.activity == Activity::waiting ? "injected waiter"
                                                     : "injected";
      case VcpuState::halted:
        return "halted";
      case VcpuState::stopped:
        break;
    }
    return "stopped";
  }

  void add_slice(Row& row, std::string_view category, std::string_view name, Interval time,
                 std::string_view arguments = "") {
    events_.add_slice(row, category, name, offset(time.start), offset(time.end), arguments);
  }

  void write_pcpus(u32 pid) {
    IdVector<PcpuId, std::map<Instant, const Spell*>> turns(run_.config.cpus.size());
    for (const Spell& spell : trace_.history.spells) {
      if (spell.state == VcpuState::running) {
        turns[spell.pcpu].emplace(spell.time.start, &spell);
      }
    }
    for (const PcpuId pcpu : turns.ids()) {
      Row row = events_.add_row(pid, fmt::format("pCPU {}", number(pcpu)));
      for (const auto& [start, spell] : turns[pcpu]) {
        const std::string vm =
            shape_.vms > 1 ? fmt::format("VM {} ", number(shape_.vm_of(spell->vcpu))) : "";
        add_slice(row, "pcpu", vm + name_of(spell->vcpu), spell->time);
      }
    }
  }

  void write_vcpu(u32 pid, VcpuId vcpu) {
    Row row = events_.add_row(pid, name_of(vcpu) + " scheduling");
    for (const Spell& spell : spells_of(trace_.history, vcpu)) {
      const bool has_pcpu = spell.state == VcpuState::running && sees_preemption();
      add_slice(row, "scheduling", name_of(spell), spell.time,
                has_pcpu ? fmt::format(R"("pcpu":{})", number(spell.pcpu)) : "");
    }
    if (has_lock(run_.config, shape_.vm_of(vcpu))) {
      write_lock(pid, vcpu, Context::task);
      write_lock(pid, vcpu, Context::interrupt);
    }
    if (!trace_.history.signals.empty()) {
      signal_rows_[vcpu] = events_.add_row(pid, name_of(vcpu) + " signals");
    }
    write_steal(pid, vcpu);
  }

  void write_steal(u32 pid, VcpuId vcpu) {
    const std::string name = name_of(vcpu) + " steal";
    events_.add_counter(pid, name, 0ns, 0ns);
    for (const Spell& spell : spells_of(trace_.history, vcpu)) {
      if (sees_preemption() && is_stolen(spell.state) && spell.time.end < trace_.window.end) {
        events_.add_counter(pid, name, offset(spell.time.end), spell.steal_so_far);
      }
    }
    events_.add_counter(pid, name, run_.elapsed, run_.vcpus.at(number(vcpu)).times.steal);
  }

  void write_lock(u32 pid, VcpuId vcpu, Context context) {
    const std::span<const LockUse> uses = uses_of(trace_.history, vcpu, context);
    const auto is_next = [&] {
      return omitted_ < trace_.omissions.size() && trace_.omissions[omitted_].vcpu == vcpu &&
             trace_.omissions[omitted_].context == context;
    };
    if (context == Context::interrupt && uses.empty() && !is_next()) {
      return;
    }
    Row row = events_.add_row(
        pid, name_of(vcpu) + (context == Context::task ? " lock" : " lock in interrupts"));
    const auto write_omissions_until = [&](Instant time) {
      for (; is_next() && trace_.omissions[omitted_].time.end <= time; ++omitted_) {
        const Trace::Omission& omission = trace_.omissions[omitted_];
        add_slice(row, "lock", "not shown", omission.time,
                  fmt::format(R"("acquisitions":{})", omission.acquisitions));
      }
    };
    for (const LockUse& use : uses) {
      write_omissions_until(use.requested);
      const std::string lock = fmt::format(R"("lock":{})", use.lock);
      if (use.acquired >= trace_.window.start) {
        add_slice(row, "lock", "wait", use.wait(), lock);
      }
      if (use.acquired < trace_.window.end) {
        add_slice(row, "lock", "hold", use.hold(),
                  use.ordinal == 0 ? lock : fmt::format(R"({},"number":{})", lock, use.ordinal));
      }
    }
    write_omissions_until(never);
    write_stalls(row, vcpu, context);
  }

  void write_stalls(const Row& row, VcpuId vcpu, Context context) {
    u32 rank = 0;
    for (const Stall& stall : run_.stall_report.stalls) {
      ++rank;
      if (shape_.vcpu(VmId{stall.vm}, stall.vcpu) == vcpu &&
          stall.in_interrupt == (context == Context::interrupt)) {
        // In the middle of its wait, where it cannot be taken for part of a neighbour.
        const Nanos middle = (std::max(stall.start, 0ns) + stall.start + stall.wait) / 2;
        events_.add_note(
            row, fmt::format("stall {}", rank), middle,
            {{"wait", show_time(stall.wait)}, {"cause", describe_causes(stall, run_.config)}});
      }
    }
  }

  // When the target is next on a CPU; at once if it is on one, or if that is not known.
  [[nodiscard]] Instant arrival_of(const Signal& signal) const {
    const std::span<const Spell> spells = spells_of(trace_.history, signal.target);
    Instant time = signal.time;
    auto spell = std::partition_point(spells.begin(), spells.end(),
                                      [&](const Spell& each) { return each.time.end <= time; });
    for (;
         spell != spells.end() && spell->time.contains(time) && spell->state != VcpuState::running;
         ++spell) {
      time = spell->time.end;
    }
    return time;
  }

  void write_signals() {
    struct End {
      const Signal* signal;
      u64 arrow;
      bool is_head;
    };
    std::multimap<Nanos, End> ends;
    for (const Signal& signal : trace_.history.signals) {
      ends.emplace(offset(signal.time), End{&signal, events_.new_arrow(), false});
    }
    while (!ends.empty()) {
      const auto [time, end] = *ends.begin();
      ends.erase(ends.begin());
      const Signal& signal = *end.signal;
      const Nanos placed = events_.add_arrow_end(
          signal_rows_[end.is_head ? signal.target : signal.sender], end.is_head, end.arrow,
          signal.kind == SignalKind::kick ? "kick" : "IPI", time);
      if (!end.is_head) {
        ends.emplace(std::max(offset(arrival_of(signal)), placed + 1ns),
                     End{&signal, end.arrow, true});
      }
    }
  }

  Events& events_;
  const RunResult& run_;
  const Trace& trace_;
  VmShape shape_;
  std::string title_;
  IdVector<VcpuId, Row> signal_rows_;
  std::size_t omitted_ = 0;  // the omissions written so far; they are in the order of the rows
};

std::string title_of(const Measurement& run, bool among_several) {
  const Config& config = run.result.config;
  return contender_name(config) +
         (among_several ? fmt::format(", {}, run {}", run.scenario, run.repetition + 1) : "") +
         (config.engine == EngineKind::sim ? " (simulated)" : "");
}

}  // namespace

std::string render_chrome_trace(std::span<const Measurement> runs) {
  Events events;
  Json described = Json::array();
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const RunResult& run = runs[index].result;
    if (!run.trace) {
      continue;
    }
    Json& entry = described.emplace_back();
    entry["run"] = index;
    entry["command"] = rerun_command(run.config);
    entry["simulated"] = run.config.engine == EngineKind::sim;
    entry["pids"] = RunWriter(events, run, title_of(runs[index], runs.size() > 1)).write();
    const Trace::Dropped& dropped = run.trace->dropped;
    entry["dropped"] = {{"acquisitions", dropped.acquisitions},
                        {"scheduling", dropped.spells},
                        {"signals", dropped.signals}};
  }
  return std::move(events).finish({{"schema", result_schema}, {"runs", described}});
}

}  // namespace pvlab
