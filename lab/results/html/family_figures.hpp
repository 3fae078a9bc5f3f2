// The figures of a family of scenarios, with a curve for each lock.
#pragma once

#include "families.hpp"
#include "page.hpp"
#include "shared_axes.hpp"

namespace pvlab::html {

Figure throughput_curves(const Family& family, const SharedAxes& axes, Looks& looks);
Figure longest_wait_curves(const Family& family, const SharedAxes& axes, Looks& looks);

}  // namespace pvlab::html
