#pragma once

#include <cmath>
#include <numeric>

#include "guest/runtime/histogram.hpp"

namespace pvlab {

inline u64 value_count(const Histogram& histogram) {
  return std::accumulate(histogram.counts.begin(), histogram.counts.end(), u64{0});
}

// The least value that `fraction` of all values do not exceed, to the histogram's precision.
inline u64 percentile(const Histogram& histogram, double fraction) {
  const double rank = std::ceil(fraction * static_cast<double>(value_count(histogram)));
  u64 so_far = 0;
  u32 bucket = 0;
  for (; bucket + 1 < Histogram::bucket_count; ++bucket) {
    so_far += histogram.counts[bucket];
    if (static_cast<double>(so_far) >= rank) {
      break;
    }
  }
  return Histogram::middle_of(bucket);
}

}  // namespace pvlab
