// The table's main columns, for locks side by side or for the VMs of one run.
#pragma once

#include <span>
#include <string>

#include "lab/runs/summary.hpp"
#include "lab/text/layout.hpp"

namespace pvlab {

struct DigestRow {
  Cell name;
  Digest digest;
  Cell standing;  // against the best; the column is left out if no row has one
};

// Such as "666 or 915k", for runs that fell into two states, which their mean would hide.
std::optional<std::string> show_states(const Digest& digest);

// The cells for a mean and its deviation, and for p50, p99 and max.
void add_rate(std::vector<Cell>& cells, const std::optional<Sample>& sample);
void add_rate(std::vector<Cell>& cells, const Digest& digest);
void add_times(std::vector<Cell>& cells, const std::optional<WaitTimes>& wait);

Grid digest_grid(std::string name_heading, std::span<const DigestRow> rows);
std::string render_digests(std::string name_heading, std::span<const DigestRow> rows,
                           Colour colour);
// What those columns mean.
std::string digest_legend();

}  // namespace pvlab
