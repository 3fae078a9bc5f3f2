// The one factor between a model's operations and the published unit.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "study_file.hpp"

namespace pvlab::reproduce {

struct BaselinePair {
  double published = 0;
  double operations_per_s = 0;

  // The logarithm of the scale at which the two would agree. A standstill counts as very slow.
  [[nodiscard]] double log_scale(const Model& model) const {
    return std::log(std::max(operations_per_s, 1e-3)) +
           std::log(published) * (model.lower_is_better ? 1 : -1);
  }
};

// By least squares on the logarithms, within the model's bounds. Needs at least one pair.
inline double best_scale(const Model& model, std::span<const BaselinePair> pairs) {
  double sum = 0;
  for (const BaselinePair& pair : pairs) {
    sum += pair.log_scale(model);
  }
  return std::clamp(std::exp(sum / static_cast<double>(pairs.size())), model.scale.low,
                    model.scale.high);
}

}  // namespace pvlab::reproduce
