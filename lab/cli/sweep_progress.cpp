#include "sweep_progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "progress_line.hpp"
#include "streams.hpp"
#include "vmm/support/threads.hpp"

namespace pvlab {
namespace {

constexpr Nanos between_logged_lines = 10s;

std::string show_time_left(Nanos time) {
  const i64 seconds = std::chrono::ceil<std::chrono::seconds>(time).count();
  const i64 minutes = (seconds + 30) / 60;
  return seconds < 100   ? fmt::format("{} s", seconds)
         : minutes < 100 ? fmt::format("{} min", minutes)
                         : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

}  // namespace

SweepProgressLine::SweepProgressLine(std::size_t done_before, std::size_t total)
    : done_before_(done_before),
      total_(total),
      on_terminal_(is_capable_terminal(STDERR_FILENO)),
      next_line_(read_clock(CLOCK_MONOTONIC) + between_logged_lines) {}

SweepProgressLine::~SweepProgressLine() {
  if (on_terminal_) {
    draw_progress("");
  }
}

void SweepProgressLine::show(const SweepProgress& progress) {
  std::string line = fmt::format("{} of {} runs done", done_before_ + progress.ended, total_);
  if (progress.waits_for) {
    line +=
        fmt::format("; another sweep has CPU {} (see --share-cpus)", number(*progress.waits_for));
  } else if (progress.time_left) {
    line += fmt::format(", about {} left", show_time_left(*progress.time_left));
  }
  const Nanos now = read_clock(CLOCK_MONOTONIC);
  if (on_terminal_) {
    draw_progress(line);
  } else if ((progress.waits_for && !std::exchange(has_waited_, true)) || now >= next_line_) {
    write_notice(line + "\n");
    next_line_ = now + between_logged_lines;
  }
}

}  // namespace pvlab
