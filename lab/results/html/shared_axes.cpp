#include "shared_axes.hpp"

#include <algorithm>
#include <array>

#include "lab/results/report/ranks.hpp"

namespace pvlab::html {

std::optional<WaitTimes> waits_of(const Contender& contender) {
  const Digest& digest = contender.digest;
  return digest.wait || !digest.ipis ? digest.wait : digest.ipis->round_time;
}

void SharedAxes::Extent::add(double value) {
  if (value > 0) {
    ends.resize(2, value);
    ends = {std::min(ends[0], value), std::max(ends[1], value)};
  }
}

void SharedAxes::cover(const ScenarioSummary& scenario, std::optional<VmId> vm) {
  Extents& extents = has_lock(scenario.config(), vm) ? locks_ : ipis_;
  for (const Contender& contender : scenario.contenders) {
    if (const std::optional<Sample> rate = contender.digest.rate();
        rate && contender.status == RunStatus::ok) {
      for (const Sample& state : contender.digest.states.value_or(std::array{*rate, *rate})) {
        extents.rate.add(state.mean);
      }
      extents.rate.reach =
          std::max(extents.rate.reach, interval_of_mean(*rate).value_or(Bounds{}).high);
    }
    if (const std::optional<WaitTimes> waits = waits_of(contender); waits && !vm) {
      for (const Nanos time : {waits->p50, waits->p99, waits->p999, waits->max}) {
        extents.waits.add(static_cast<double>(time.count()));
      }
      extents.longest_wait.add(is_set_aside(contender) ? 0
                                                       : static_cast<double>(waits->max.count()));
    }
  }
}

Axis SharedAxes::rate(const Config& config, std::optional<VmId> vm) const {
  const bool locks = has_lock(config, vm);
  const Extent& extent = (locks ? locks_ : ipis_).rate;
  return result_axis(locks ? "acquisitions a second" : "rounds of IPIs a second", Quantity::rate,
                     extent.ends, extent.reach);
}

Axis SharedAxes::waits(const Config& config) const {
  const bool locks = has_lock(config);
  return result_axis(locks ? "wait for the lock" : "time of a round", Quantity::nanoseconds,
                     (locks ? locks_ : ipis_).waits.ends);
}

Axis SharedAxes::longest_wait(const Config& config) const {
  const bool locks = has_lock(config);
  return result_axis(locks ? "longest wait" : "longest round", Quantity::nanoseconds,
                     (locks ? locks_ : ipis_).longest_wait.ends);
}

}  // namespace pvlab::html
