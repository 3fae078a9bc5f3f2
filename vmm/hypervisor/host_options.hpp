// What the host shows its guests, and how it helps them.
#pragma once

#include <bitset>

#include "locks/types.hpp"

namespace pvlab {

class FeatureSet {
 public:
  void add(Feature feature) { bits_.set(static_cast<std::size_t>(feature)); }
  [[nodiscard]] bool has(Feature feature) const { return bits_[static_cast<std::size_t>(feature)]; }

 private:
  std::bitset<8> bits_;
};

struct HostSwitches {
  bool halt_polling = true;
  bool yield_on_spin = false;
  bool boost_on_interrupt = false;
  bool boost_on_kick = false;
  bool fair_yield = false;
  bool masked_halt = false;
};

}  // namespace pvlab
