// The figures of a family of scenarios, with a curve for each lock.
#pragma once

#include "families.hpp"
#include "page.hpp"

namespace pvlab::html {

Figure throughput_curves(const Family& family, Looks& looks);
Figure longest_wait_curves(const Family& family, Looks& looks);

}  // namespace pvlab::html
