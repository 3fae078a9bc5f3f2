// The axes of a page's charts. All charts of one figure share theirs, so that equal lengths mean
// equal figures from one scenario to the next.
#pragma once

#include <string>
#include <vector>

#include "axis.hpp"
#include "lab/runs/summary.hpp"

namespace pvlab::html {

std::optional<WaitTimes> waits_of(const Contender& contender);

class SharedAxes {
 public:
  // Widens the axes to hold the scenario's figures, or those of one VM's view of it.
  void cover(const ScenarioSummary& scenario, std::optional<VmId> vm = std::nullopt);

  // Acquisitions or, without a lock, rounds of IPIs.
  [[nodiscard]] Axis rate(const Config& config, std::optional<VmId> vm = std::nullopt) const;
  [[nodiscard]] Axis waits(const Config& config) const;
  [[nodiscard]] Axis longest_wait(const Config& config) const;

 private:
  struct Extent {
    std::vector<double> ends;  // the least and the greatest value above zero
    double reach = 0;

    void add(double value);
  };
  struct Extents {
    Extent rate;
    Extent waits;
    Extent longest_wait;
  };

  Extents locks_;
  Extents ipis_;
};

}  // namespace pvlab::html
