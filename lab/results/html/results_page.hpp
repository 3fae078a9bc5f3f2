// The page of run, compare, sweep and report.
#pragma once

#include "lab/results/report/report.hpp"
#include "page.hpp"

namespace pvlab::html {

// Later scenarios have their table only, which keeps the page of a large sweep quick to open.
inline constexpr std::size_t most_charted_scenarios = 60;

Page results_page(const Report& report);

}  // namespace pvlab::html
