// What has changed between two studies.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "saved_report.hpp"

namespace pvlab {

enum class ChangeKind : u8 {
  same,
  faster,
  slower,
  broke,     // it ended well before, and fails now
  mended,    // the other way round
  unjudged,  // nothing tells the noise, it fails in both, or it has not settled
  added,
  removed,
};

// Of one lock in one scenario.
struct Change {
  std::string scenario;
  std::string name;
  bool simulated = false;
  std::optional<Sample> before;
  std::optional<Sample> now;
  std::optional<Ratio> ratio;
  ChangeKind kind = ChangeKind::unjudged;
  std::string note;  // empty if both sides were measured alike, and had settled
};

std::string name_of(ChangeKind kind);

// Pairs rows by their conditions, whatever their scenarios are called. A change counts if its
// interval leaves out 1, and it is more than `threshold`, a share of the old mean.
std::vector<Change> changes_between(const SavedReport& baseline, const SavedReport& stored,
                                    double threshold);

std::string render_changes(std::span<const Change> changes, double threshold, Colour colour);

}  // namespace pvlab
