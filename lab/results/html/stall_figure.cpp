#include "stall_figure.hpp"

#include <array>

#include "lab/results/report/stalls.hpp"
#include "lab/text/numbers.hpp"
#include "row_chart.hpp"
#include "symbols.hpp"

namespace pvlab::html {
namespace {

struct StateLook {
  const char* classes;
  const char* name;
};

// In the order of StallTimeline::State.
constexpr std::array state_looks{StateLook{"running", "running"},
                                 StateLook{"preempted", "preempted"},
                                 StateLook{"injected", "preempted on purpose"},
                                 StateLook{"halted", "halted"},
                                 StateLook{"waiting", "waits for the lock"},
                                 StateLook{"holding", "holds the lock"}};

constexpr Band scheduling_band{16, 46};
constexpr Band lock_band{66, 16};

class Painter {
 public:
  Painter(const StallTimeline& timeline, Nanos zero)
      : zero_(zero),
        axis_(linear_axis("time from the start of the wait", Quantity::nanoseconds,
                          place(timeline.start), place(timeline.end))) {}

  [[nodiscard]] const Axis& axis() const { return axis_; }
  [[nodiscard]] double place(Nanos time) const {
    return static_cast<double>((time - zero_).count());
  }

  Markup draw(const std::vector<StallTimeline::Stretch>& stretches, Band band) {
    Markup drawing;
    for (const StallTimeline::Stretch& stretch : stretches) {
      const auto state = static_cast<std::size_t>(stretch.state);
      const StateLook& look = state_looks.at(state);
      seen_.at(state) = true;
      drawing +=
          block(axis_, {place(stretch.start), place(stretch.end)}, look.classes,
                fmt::format("{}: {}", look.name, show_time(stretch.end - stretch.start)), band);
    }
    return drawing;
  }

  [[nodiscard]] Markup keys() const {
    Markup keys;
    for (std::size_t i = 0; i < state_looks.size(); ++i) {
      keys += seen_.at(i) ? area_key(state_looks.at(i).classes, state_looks.at(i).name) : Markup();
    }
    return keys += area_key("span", "the wait");
  }

 private:
  Nanos zero_;
  Axis axis_;
  std::array<bool, state_looks.size()> seen_{};
};

std::string name_of_vcpu(const Config& config, u32 vm, CpuId vcpu) {
  return fmt::format("{}{} {}", config.shape.vms > 1 ? fmt::format("vm{} ", vm) : "",
                     config.engine == EngineKind::native ? "thread" : "vCPU", number(vcpu));
}

Markup stall_table(const RunResult& run) {
  Grid grid("in the same run");
  grid.add_group("", {"wait"});
  grid.add_group("", {"why"}, Grid::Align::left);
  for (const Stall& stall : run.stall_report.stalls) {
    grid.add_row({{name_of_vcpu(run.config, stall.vm, stall.vcpu)},
                  {show_time(stall.wait) + (stall.finished ? "" : ", unfinished")},
                  {describe_causes(stall, run.config)}});
  }
  return table(grid);
}

std::string omissions(const StallTimeline& timeline) {
  std::string text;
  if (timeline.omitted_vcpus > 0) {
    text += fmt::format(" Not shown: {}.", counted(timeline.omitted_vcpus, "other vCPU"));
  }
  if (timeline.omitted_stretches > 0) {
    text += fmt::format(" Left out: {}.", counted(timeline.omitted_stretches, "short interval"));
  }
  return text;
}

}  // namespace

const RunResult* run_with_worst_stall(const Contender& contender) {
  const RunResult* worst = nullptr;
  for (const RunResult* run : contender.runs) {
    const StallReport& report = run->stall_report;
    if (report.around_worst && !report.stalls.empty() &&
        (worst == nullptr || report.stalls[0].wait > worst->stall_report.stalls[0].wait)) {
      worst = run;
    }
  }
  return worst;
}

Figure stall_figure(const std::string& lock, const RunResult& run) {
  const Stall& stall = run.stall_report.stalls.at(0);
  const StallTimeline& timeline = run.stall_report.around_worst.value();
  Painter painter(timeline, stall.start);
  std::vector<ChartRow> rows;
  for (const StallTimeline::Row& row : timeline.rows) {
    rows.push_back(
        {toned({name_of_vcpu(run.config, stall.vm, row.vcpu),
                row.vcpu == stall.vcpu ? Tone::strong : Tone::plain}),
         "tall",
         painter.draw(row.scheduling, scheduling_band) += painter.draw(row.lock, lock_band)});
  }
  const Markup span =
      block(painter.axis(), {0, painter.place(stall.start + stall.wait)}, "span", "", {0, 100});
  return {fmt::format("The worst stall of {}: {}", lock, show_time(stall.wait)),
          fmt::format("{} waited{}: {}. Thick bands are scheduling, and thin ones the lock.{}",
                      name_of_vcpu(run.config, stall.vm, stall.vcpu),
                      stall.finished ? "" : " until the run ended",
                      describe_causes(stall, run.config), omissions(timeline)),
          row_chart(painter.axis(), rows, "", span) += legend(painter.keys()), stall_table(run),
          true};
}

}  // namespace pvlab::html
