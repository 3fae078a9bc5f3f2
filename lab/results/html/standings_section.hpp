// How each lock does over all the cells of a sweep.
#pragma once

#include "lab/results/report/report.hpp"
#include "symbols.hpp"

namespace pvlab::html {

// Empty if no cell has several locks.
Markup standings_section(const Report& report, Looks& looks);

}  // namespace pvlab::html
