#include "digest_grid.hpp"

#include <fmt/core.h>

#include "lab/text/numbers.hpp"

namespace pvlab {
namespace {

void add_lock_time(std::vector<Cell>& cells, const std::optional<LockShares>& time) {
  if (!time) {
    cells.insert(cells.end(), 4, {no_figure});
    return;
  }
  const auto waste = [](std::optional<double> share) {
    return Cell{show_if(share, show_share), share >= 0.5 ? Tone::bad : Tone::plain};
  };
  cells.push_back({show_share(time->held_running)});
  cells.push_back(waste(time->held_preempted));
  cells.push_back(waste(time->free_with_waiters));
  cells.push_back({show_share(time->free)});
}

// Only runs that are all alike get a zero.
std::string show_deviation(double share) {
  return share > 0 && share <= 0.005 ? "<1%" : fmt::format("\u00b1{:.0f}%", 100 * share);
}

}  // namespace

void add_rate(std::vector<Cell>& cells, const std::optional<Sample>& sample) {
  const std::optional<double> spread = sample ? sample->spread() : std::nullopt;
  cells.push_back({sample ? show_rate(sample->mean) : no_figure, Tone::strong});
  cells.push_back({spread ? show_deviation(*spread) : no_figure});
}

std::optional<std::string> show_states(const Digest& digest) {
  if (!digest.states) {
    return std::nullopt;
  }
  return show_rate(digest.states->front().mean) + " or " + show_rate(digest.states->back().mean);
}

void add_rate(std::vector<Cell>& cells, const Digest& digest) {
  if (const std::optional<std::string> states = show_states(digest)) {
    cells.insert(cells.end(), {{*states, Tone::strong}, {no_figure}});
  } else {
    add_rate(cells, digest.throughput);
  }
}

void add_times(std::vector<Cell>& cells, const std::optional<WaitTimes>& wait) {
  for (const auto member : {&WaitTimes::p50, &WaitTimes::p99, &WaitTimes::max}) {
    cells.push_back({wait ? show_time((*wait).*member) : no_figure});
  }
}

Grid digest_grid(std::string name_heading, std::span<const DigestRow> rows) {
  const bool ranked = std::any_of(rows.begin(), rows.end(),
                                  [](const DigestRow& row) { return !row.standing.text.empty(); });
  Grid grid(std::move(name_heading));
  grid.add_group("acquired/s", {"mean", "sd"});
  if (ranked) {
    grid.add_group("of the best", {"(95% interval)"}, Grid::Align::left);
  }
  grid.add_group("wait", {"p50", "p99", "max"});
  grid.add_group("vCPUs", {"fair", "steal"});
  grid.add_group("the lock's time", {"held", "preempt", "stall", "free"});
  for (const DigestRow& row : rows) {
    const Digest& digest = row.digest;
    std::vector<Cell> cells{row.name};
    add_rate(cells, digest);
    if (ranked) {
      cells.push_back(row.standing);
    }
    add_times(cells, digest.wait);
    cells.push_back({digest.fairness ? fmt::format("{:.2f}", *digest.fairness) : no_figure});
    cells.push_back({show_if(digest.steal, show_share)});
    add_lock_time(cells, digest.lock_time);
    grid.add_row(std::move(cells));
  }
  return grid;
}

std::string render_digests(std::string name_heading, std::span<const DigestRow> rows,
                           Colour colour) {
  return digest_grid(std::move(name_heading), rows).render(colour);
}

std::string digest_legend() {
  return "fair: Jain's index, 1 is even   steal: runnable but not running   held: by a running "
         "vCPU\n"
         "preempt: held by a preempted vCPU   stall: free while a running vCPU waits   free: "
         "unwanted\n";
}

}  // namespace pvlab
