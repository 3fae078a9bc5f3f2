#include "pace.hpp"
#include <algorithm>

namespace pvlab::map {

bool take_turn(Stage& stage, CpuId cpu, Pace pace, Observer* observer) {
  const LockCode& code = stage.code();
  const auto is_in = [](const Addresses& addresses, GuestAddress address) {
    return std::ranges::find(addresses, address) != addresses.end();
  };
  Addresses stops = pace.stops_at_atomics ? code.around_atomics : Addresses{};
  std::erase(stops, stage.place_of(cpu));
  if (pace.spins != 0) {
    stops.insert(stops.end(), code.pauses.begin(), code.pauses.end());
  }

  while (stage.actor(cpu).can_run()) {
    Addresses breakpoints = observer == nullptr ? Addresses{} : observer->wanted();
    breakpoints.insert(breakpoints.end(), stops.begin(), stops.end());
    const Stop stop = stage.run(cpu, pace.time, breakpoints);
    if (stop == Stop::returned || stop == Stop::time_up) {
      return stop == Stop::returned;
    }
    bool has_spun = stop == Stop::yielded;
    if (const GuestAddress place = stage.place_of(cpu); stop == Stop::breakpoint) {
      if (observer != nullptr && is_in(observer->wanted(), place)) {
        observer->reached(cpu, place);
      }
      has_spun = is_in(code.pauses, place);
      if (has_spun) {
        stage.skip_pause(cpu);
      } else if (is_in(stops, place)) {
        break;
      }
    }
    if (has_spun && pace.spins != 0 && --pace.spins == 0) {
      break;
    }
  }
  return false;
}

}  // namespace pvlab::map
