#include "progress_line.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lab/runs/batch.hpp"
#include "lab/runs/summary.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void draw_progress(const std::string& line) {
  // A line that wraps could not be erased.
  write_notice(std::string(erase_line) + line.substr(0, terminal_width() - 1));
}

ProgressLine::ProgressLine(const RunPlan& plan)
    : plan_(plan),
      visible_(!plan.runs.front().config.image && is_capable_terminal(STDERR_FILENO)),
      simulated_(is_simulated(plan)),
      time_from_(plan.runs.size() + 1) {
  for (std::size_t i = plan.runs.size(); i-- > 0;) {
    time_from_[i] = time_from_[i + 1] + expected_length(plan.runs[i].config);
  }
}

void ProgressLine::show(std::size_t run_index, Nanos since_launch) const {
  if (!visible_) {
    return;
  }
  // Nothing tells beforehand how long a simulation takes.
  if (simulated_) {
    draw_progress(fmt::format("simulating for {} s: {} of {} runs done",
                              std::chrono::floor<std::chrono::seconds>(since_launch).count(),
                              run_index, plan_.runs.size()));
    return;
  }
  const PlannedRun& run = plan_.runs.at(run_index);
  const Nanos left = std::max(time_from_[run_index] - since_launch, time_from_[run_index + 1]);
  draw_progress(fmt::format("run {} of {}, {} s left: {}, {}", run_index + 1, plan_.runs.size(),
                            std::chrono::ceil<std::chrono::seconds>(left).count(), run.scenario,
                            contender_name(run.config)));
}

void ProgressLine::clear() const {
  if (visible_) {
    write_notice(erase_line);
  }
}

}  // namespace pvlab
