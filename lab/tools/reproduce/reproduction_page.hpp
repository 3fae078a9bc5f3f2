#pragma once

#include "lab/results/html/page.hpp"
#include "report.hpp"

namespace pvlab::html {

Page reproduction_page(const reproduce::Reproductions& report);

}  // namespace pvlab::html
