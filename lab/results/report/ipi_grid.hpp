// The table's columns for IPIs.
#pragma once

#include "digest_grid.hpp"

namespace pvlab {

// Rows without IPIs are left out, and without any the text is empty.
std::string render_ipis(std::string name_heading, std::span<const DigestRow> rows, Colour colour);
std::string ipi_legend();

}  // namespace pvlab
