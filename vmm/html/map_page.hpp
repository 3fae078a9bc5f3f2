#pragma once

#include "page.hpp"
#include "vmm/map/result.hpp"

namespace pvlab::html {

Page map_page(const map::LockMap& lock, const HostFacts& host);

}  // namespace pvlab::html
