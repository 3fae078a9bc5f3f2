#include "report.hpp"

#include <fmt/core.h>

namespace pvlab::host_abi {
namespace {

const char* summary_of(const Finding& finding) {
  switch (finding.observed.state) {
    case FeatureState::works:
      return finding.offered ? "offered, and works:" : "not offered, yet works:";
    case FeatureState::accepted:
      return finding.offered ? "offered, effect not seen:" : "not offered, effect not seen:";
    case FeatureState::broken:
      return finding.offered ? "offered, but" : "not offered, and";
    case FeatureState::untested:
      break;
  }
  return finding.offered ? "offered, not tested:" : "not offered, not tested:";
}

}  // namespace

TestPoint test_point(const Finding& finding) {
  const FeatureState state = finding.observed.state;
  return {state == FeatureState::works                       ? Grade::passed
          : state == FeatureState::broken && finding.offered ? Grade::failed
                                                             : Grade::skipped,
          "host/" + finding.feature,
          fmt::format("{} {}", summary_of(finding), finding.observed.evidence)};
}

}  // namespace pvlab::host_abi
