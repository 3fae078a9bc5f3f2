#include "ipi_grid.hpp"

#include <fmt/core.h>

#include "lab/text/numbers.hpp"

namespace pvlab {
namespace {

std::string show_exits(double per_ipi) {
  return per_ipi > 0 && per_ipi < 0.1 ? fmt::format("{:.2g}", per_ipi)
                                      : fmt::format("{:.2f}", per_ipi);
}

}  // namespace

std::string render_ipis(std::string name_heading, std::span<const DigestRow> rows, Colour colour) {
  if (std::none_of(rows.begin(), rows.end(),
                   [](const DigestRow& row) { return row.digest.ipis.has_value(); })) {
    return "";
  }
  // Where there is a lock, that is what is ranked.
  const bool ranked = std::any_of(rows.begin(), rows.end(), [](const DigestRow& row) {
    return !row.standing.text.empty() && !row.digest.throughput;
  });
  Grid grid(std::move(name_heading));
  grid.add_group("rounds/s", {"mean", "sd"});
  if (ranked) {
    grid.add_group("of the best", {"(95% interval)"}, Grid::Align::left);
  }
  grid.add_group("round time", {"p50", "p99", "max"});
  grid.add_group("IPIs", {"sent", "received"});
  grid.add_group("exits per IPI", {"protocol", "all"});
  for (const DigestRow& row : rows) {
    if (const std::optional<IpiDigest>& ipis = row.digest.ipis) {
      std::vector<Cell> cells{row.name};
      add_rate(cells, ipis->rounds_per_second);
      if (ranked) {
        cells.push_back(row.standing);
      }
      add_times(cells, ipis->round_time);
      cells.push_back({std::to_string(ipis->sent)});
      cells.push_back({std::to_string(ipis->received)});
      cells.push_back({show_if(ipis->exits_per_ipi(ipis->protocol_exits), show_exits)});
      cells.push_back({show_if(ipis->exits_per_ipi(ipis->all_exits), show_exits)});
      grid.add_row(std::move(cells));
    }
  }
  return grid.render(colour);
}

std::string ipi_legend() {
  return "round: from the first send to the last answer   protocol: to send, fetch and "
         "acknowledge\n"
         "all: also to halt, to interrupt a running vCPU and to end a slice\n";
}

}  // namespace pvlab
