#include "workload_figures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

// So many fit the page.
constexpr std::size_t nodes_in_a_grid = 8;

std::string node_grid(const std::string& name_heading, std::span<const DigestRow> rows,
                      std::size_t first, std::size_t end, Colour colour) {
  std::vector<std::string> headings;
  for (std::size_t node = first; node < end; ++node) {
    headings.push_back(fmt::format("node {}", node));
  }
  Grid grid(name_heading);
  grid.add_group("handovers", {"on a node"});
  grid.add_group("longest wait", headings);
  for (const DigestRow& row : rows) {
    const std::vector<Nanos>& waits = row.digest.longest_waits;
    std::vector<Cell> cells{row.name, {show_if(row.digest.handovers.share_on_node(), show_share)}};
    for (std::size_t node = first; node < end; ++node) {
      cells.push_back({node < waits.size() ? show_time(waits[node]) : no_figure});
    }
    grid.add_row(std::move(cells));
  }
  return grid.render(colour);
}

}  // namespace

std::string render_nodes(const std::string& name_heading, std::span<const DigestRow> rows,
                         Colour colour) {
  std::size_t count = 0;
  for (const DigestRow& row : rows) {
    count = std::max(count, row.digest.longest_waits.size());
  }
  std::string text;
  for (std::size_t first = 0; count > 1 && first < count; first += nodes_in_a_grid) {
    text += node_grid(name_heading, rows, first, std::min(count, first + nodes_in_a_grid), colour);
  }
  return text;
}

std::string render_mix(const Contender& experiment) {
  std::vector<std::string> items;
  const Digest& digest = experiment.digest;
  if (digest.operations && digest.operations->mean != digest.throughput.value().mean) {
    items.push_back(fmt::format("operations/s={}", show_rate(digest.operations->mean)));
  }
  for (std::size_t kind = 0; kind < acquisition_kind_names.size(); ++kind) {
    u64 count = 0;
    for (const RunResult* run : experiment.runs) {
      count += run->total.acquisition_kinds.at(kind);
    }
    if (count != 0) {
      items.push_back(fmt::format("{}={}", acquisition_kind_names.at(kind), count));
    }
  }
  return items.empty() ? "" : paragraph("workload  ", join(items, " "));
}

}  // namespace pvlab
