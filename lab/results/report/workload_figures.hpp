// The table's parts for NUMA nodes and for what a mixed workload did.
#pragma once

#include "digest_grid.hpp"

namespace pvlab {

// Empty with one node.
std::string render_nodes(const std::string& name_heading, std::span<const DigestRow> rows,
                         Colour colour);
// Operations, and acquisitions by kind. Empty if every operation was one plain acquisition.
std::string render_mix(const Contender& experiment);

}  // namespace pvlab
