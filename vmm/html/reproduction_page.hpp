#pragma once

#include "page.hpp"
#include "vmm/reproduce/report.hpp"

namespace pvlab::html {

Page reproduction_page(const reproduce::Reproductions& report);

}  // namespace pvlab::html
