#include "tap.hpp"

#include <fmt/core.h>

namespace pvlab::host_abi {
namespace {

const char* verdict_of(const Finding& finding) {
  switch (finding.observed.outcome) {
    case Outcome::works:
      return finding.offered ? "offered, and works:" : "not offered, yet works:";
    case Outcome::accepted:
      return finding.offered ? "offered, effect not seen:" : "not offered, effect not seen:";
    case Outcome::broken:
      return finding.offered ? "offered, but" : "not offered, and";
    case Outcome::untested:
      break;
  }
  return finding.offered ? "offered, not tested:" : "not offered, not tested:";
}

}  // namespace

bool is_failure(const Finding& finding) {
  return finding.offered && finding.observed.outcome == Outcome::broken;
}

std::string tap_line(std::size_t position, const Finding& finding) {
  const bool is_skip = !is_failure(finding) && finding.observed.outcome != Outcome::works;
  return fmt::format("{} {} - host/{}{} {} {}", is_failure(finding) ? "not ok" : "ok", position,
                     finding.feature, is_skip ? " # SKIP" : ":", verdict_of(finding),
                     finding.observed.evidence);
}

}  // namespace pvlab::host_abi
