#include "saved_stalls.hpp"

#include <algorithm>

#include "lab/results/report/stalls.hpp"

namespace pvlab {
namespace {

// A later release may have more names.
template <class Kind, std::size_t size>
std::optional<Kind> kind_named(const JsonView& name, const std::array<const char*, size>& names) {
  const auto found = std::find(names.begin(), names.end(), name.text());
  return found == names.end() ? std::nullopt
                              : std::optional(static_cast<Kind>(found - names.begin()));
}

StallCause cause_of(const JsonView& saved) {
  StallCause cause{
      .kind = kind_named<CauseKind>(saved["kind"], cause_names).value_or(CauseKind::unknown),
      .time = saved["time_ns"].time(),
      .vcpu_count = saved["vcpu_count"].small_count()};
  if (const JsonView vcpu = saved["vcpu"]) {
    cause.vcpu = CpuId{vcpu.small_count()};
  }
  return cause;
}

Stall stall_of(const JsonView& saved) {
  Stall stall{.vm = saved["vm"].small_count(),
              .vcpu = CpuId{saved["vcpu"].small_count()},
              .lock = saved["lock"].small_count(),
              .in_interrupt = saved["in_interrupt"].flag(),
              .finished = saved["finished"].flag(),
              .start = saved["start_ns"].offset(),
              .wait = saved["wait_ns"].time(),
              .passed_over = saved["passed_over"].count()};
  for (const JsonView& cause : saved["causes"].items()) {
    stall.causes.push_back(cause_of(cause));
  }
  return stall;
}

std::vector<StallTimeline::Stretch> stretches_of(const JsonView& list) {
  std::vector<StallTimeline::Stretch> stretches;
  for (const JsonView& saved : list.items()) {
    if (const auto state = kind_named<StallTimeline::State>(saved["state"], stall_state_names)) {
      stretches.push_back({*state, saved["start_ns"].offset(), saved["end_ns"].offset()});
    }
  }
  return stretches;
}

StallTimeline timeline_of(const JsonView& saved) {
  StallTimeline timeline{.start = saved["start_ns"].offset(),
                         .end = saved["end_ns"].offset(),
                         .omitted_vcpus = saved["omitted_vcpus"].small_count(),
                         .omitted_stretches = saved["omitted_intervals"].count()};
  for (const JsonView& row : saved["vcpus"].items()) {
    timeline.rows.push_back({CpuId{row["id"].small_count()}, stretches_of(row["scheduling"]),
                             stretches_of(row["lock"])});
  }
  return timeline;
}

}  // namespace

StallReport restore_stalls(const JsonView& run) {
  StallReport report;
  for (const JsonView& stall : run["stalls"].items()) {
    report.stalls.push_back(stall_of(stall));
  }
  if (const JsonView timeline = run["stall_timeline"]; timeline && !report.stalls.empty()) {
    report.around_worst = timeline_of(timeline);
  }
  return report;
}

}  // namespace pvlab
