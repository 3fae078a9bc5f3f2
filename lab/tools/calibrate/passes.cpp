// Makes one set of measurements out of several.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "calibrate.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::calibration {
namespace {

// A virtual host's CPUs move about, and exits have slow spells, so passes are spread over time.
constexpr std::size_t pass_count = 5;
// One failure may be a bad moment, but each can cost a guest's whole time-out.
constexpr std::size_t most_failures = 2;

using Passes = std::span<const Measurements>;

template <class Group>
std::vector<Group> present(Passes passes, std::optional<Group> Measurements::*group) {
  std::vector<Group> found;
  for (const Measurements& pass : passes) {
    if (const std::optional<Group>& one = pass.*group) {
      found.push_back(*one);
    }
  }
  return found;
}

template <class Group>
Timings sorted(const std::vector<Group>& groups, Duration Group::*figure) {
  Timings timings;
  for (const Group& group : groups) {
    timings.push_back(group.*figure);
  }
  std::sort(timings.begin(), timings.end());
  return timings;
}

template <class Group, class... Figures>
std::optional<Group> medians(const std::vector<Group>& groups, Figures... figures) {
  if (groups.empty()) {
    return std::nullopt;
  }
  Group middle;
  ((middle.*figures = median(sorted(groups, figures))), ...);
  return middle;
}

template <class Value>
std::optional<Value> middle_of(std::vector<Value> values) {
  std::sort(values.begin(), values.end());
  return values.empty() ? std::nullopt : std::optional{values[values.size() / 2]};
}

}  // namespace

Measurements measure_in_passes(const std::function<Measurements()>& measure_processor,
                               const std::function<void(Measurements&)>& add_hypervisor) {
  std::vector<Measurements> passes;
  std::vector<std::string> failures;
  while (passes.size() < pass_count) {
    passes.push_back(measure_processor());
    try {
      if (failures.size() < most_failures) {
        add_hypervisor(passes.back());
      }
    } catch (const HostError& error) {
      failures.emplace_back(error.what());
    }
  }
  Measurements measured = median_of_passes(passes);
  for (const std::string& cause : std::set(failures.begin(), failures.end())) {
    measured.warnings.push_back(
        fmt::format("the hypervisor's costs could not be measured{}: {}",
                    measured.local ? " in every pass" : ", and the profile assumes them", cause));
  }
  return measured;
}

Measurements median_of_passes(Passes passes) {
  Measurements result = passes.front();
  std::vector<InstructionTimes> instructions;
  for (const Measurements& pass : passes) {
    instructions.push_back(pass.instructions);
    for (const std::string& warning : pass.warnings) {
      if (std::count(result.warnings.begin(), result.warnings.end(), warning) == 0) {
        result.warnings.push_back(warning);
      }
    }
  }
  result.instructions = medians(instructions, &InstructionTimes::hit, &InstructionTimes::pause,
                                &InstructionTimes::atomic, &InstructionTimes::clock_read)
                            .value_or(result.instructions);
  for (const auto reach : {&Measurements::within, &Measurements::across}) {
    result.*reach = medians(present(passes, reach), &LineTimes::transfer, &LineTimes::invalidate,
                            &LineTimes::read_back);
  }
  result.shared_read = middle_of(present(passes, &Measurements::shared_read));
  result.smt_slowdown = middle_of(present(passes, &Measurements::smt_slowdown));
  result.local = medians(present(passes, &Measurements::local), &LocalTimes::call,
                         &LocalTimes::self_ipi, &LocalTimes::hand_over);
  result.remote = medians(present(passes, &Measurements::remote), &RemoteTimes::ipi_call,
                          &RemoteTimes::ipi_until_handler, &RemoteTimes::kick_until_running);

  const Timings transfers = sorted(present(passes, &Measurements::within), &LineTimes::transfer);
  if (!transfers.empty() && transfers.back() > 2 * transfers.front()) {
    result.warnings.push_back(fmt::format(
        "a line transfer took from {:.0f} to {:.0f} ns, and the profile has the median. If this "
        "host is a VM, its CPUs move between cores; pin them for steadier figures.",
        transfers.front().count(), transfers.back().count()));
  }
  return result;
}

}  // namespace pvlab::calibration
