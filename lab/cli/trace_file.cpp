#include "trace_file.hpp"

#include <fmt/core.h>

#include "lab/experiment/stalls/trace.hpp"
#include "lab/results/report/chrome_trace.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

namespace fs = std::filesystem;

// Shared by the runs. It keeps the file under 70 MB, which a browser opens with ease.
constexpr u32 total_capacity = 100'000;
// Later repetitions are traced only while the runs stay this few.
constexpr std::size_t comfortable_run_count = 16;
constexpr std::size_t most_runs = 500;

void refuse_clashes(const fs::path& path, const TextOptions& options) {
  if (path == "-") {
    throw InputError("--trace needs a file, because standard output carries the results.");
  }
  const auto refuse_if_same = [&](const fs::path& other, std::string_view what) {
    if (is_same_file(path, other)) {
      throw InputError(
          fmt::format("--trace names {}, and would overwrite it. Choose another file.", what));
    }
  };
  if (const auto output = options.values.find("output"); output != options.values.end()) {
    refuse_if_same(output->second, "the file of --output");
  }
  refuse_if_same("/dev/stdout", "the file of standard output");
}

void mark_runs(RunPlan& plan) {
  const auto count_before = [&](u32 repetition) {
    return static_cast<std::size_t>(
        std::count_if(plan.runs.begin(), plan.runs.end(),
                      [&](const PlannedRun& run) { return run.repetition < repetition; }));
  };
  if (count_before(1) > most_runs) {
    throw InputError(fmt::format("--trace holds at most {} runs. Compare fewer locks.", most_runs));
  }
  const auto repetitions =
      static_cast<u32>(std::max<std::size_t>(1, comfortable_run_count / count_before(1)));
  const auto capacity = static_cast<u32>(total_capacity / count_before(repetitions));
  for (PlannedRun& run : plan.runs) {
    if (run.config.engine == EngineKind::native) {
      throw InputError(
          "--trace needs pvlab's hypervisor, which --engine native lacks. Use kvm or sim.");
    }
    run.config.trace_capacity = run.repetition < repetitions ? capacity : 0;
  }
}

std::string summary_of(const Batch& batch) {
  u64 traced = 0;
  u64 acquisitions = 0;
  Trace::Dropped dropped;
  for (const Measurement& run : batch.runs) {
    if (const auto& trace = run.result.trace) {
      ++traced;
      acquisitions += run.result.total.acquisitions;
      dropped.acquisitions += trace->dropped.acquisitions;
      dropped.spells += trace->dropped.spells;
      dropped.signals += trace->dropped.signals;
    }
  }
  std::vector<std::string> losses;
  if (dropped.acquisitions != 0) {
    losses.push_back(fmt::format("{} of {} acquisitions", dropped.acquisitions, acquisitions));
  }
  if (dropped.spells != 0) {
    losses.push_back(counted(dropped.spells, "scheduling interval"));
  }
  if (dropped.signals != 0) {
    losses.push_back(counted(dropped.signals, "arrow"));
  }
  return (traced < batch.runs.size() ? fmt::format("{} of {} runs; ", traced, batch.runs.size())
                                     : "") +
         (losses.empty() ? "nothing dropped"
                         : "dropped " + join(losses, ", ") + ", keeping the first and the longest");
}

}  // namespace

CommandOption TraceFile::option() {
  return {"trace", "FILE", "Write a timeline for Perfetto here, in Chrome's JSON format",
          FieldForm::single, Topic::output};
}

TraceFile::TraceFile(const TextOptions& options, RunPlan& plan) {
  const auto given = options.values.find("trace");
  if (given == options.values.end()) {
    return;
  }
  name_ = given->second;
  mark_runs(plan);
  file_.emplace(name_, "--trace");
  refuse_clashes(name_, options);
}

void TraceFile::write(const Batch& batch) const {
  // With nothing measured, an older trace is worth more than an empty one.
  if (file_ && !batch.runs.empty()) {
    file_->write(render_chrome_trace(batch.runs));
    write_notice(fmt::format("Trace in {}: {}\n", in_quotes(name_), summary_of(batch)));
  }
}

}  // namespace pvlab
