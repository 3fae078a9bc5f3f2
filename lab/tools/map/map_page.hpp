#pragma once

#include "lab/results/html/page.hpp"
#include "result.hpp"

namespace pvlab::html {

Page map_page(const map::LockMap& lock, const HostFacts& host);

}  // namespace pvlab::html
