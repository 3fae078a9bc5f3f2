#include "lock_choice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lab/options/lock_spec.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

std::vector<AxisValue> locks_given(const TextOptions& options, const std::string& option,
                                   const std::filesystem::path& folder) {
  std::vector<AxisValue> locks;
  const auto given = options.values.find(option);
  if (given == options.values.end()) {
    return locks;
  }
  const std::string flag = "--" + option;
  for (const std::string_view typed : split_locks(given->second)) {
    const std::string spec = reading(flag, [&] { return lock_spec_from(folder, typed); });
    if (std::ranges::find(locks, spec, &AxisValue::text) != locks.end()) {
      throw InputError(
          fmt::format("{}: {} is listed twice. Name it once.", flag, in_quotes(typed)));
    }
    locks.push_back({spec, flag, AxisValue::Source::command_line});
  }
  return locks;
}

Axis& lock_axis_of(SweepGroup& group) {
  const auto axis = std::ranges::find(group.axes, "lock", &Axis::option);
  // A group that names no lock runs the default one.
  return axis != group.axes.end() ? *axis
                                  : group.axes.emplace_back(Axis{"lock", {{"", group.place}}});
}

}  // namespace

void choose_locks(SweepFile& file, const std::filesystem::path& folder,
                  const TextOptions& options) {
  const std::vector<AxisValue> instead = locks_given(options, "lock", folder);
  const std::vector<AxisValue> added = locks_given(options, "add-lock", folder);
  for (SweepGroup& group : file.groups) {
    if (!instead.empty()) {
      lock_axis_of(group).values = instead;
    }
    for (const AxisValue& lock : added) {
      lock_axis_of(group).values.push_back(lock);
    }
  }
}

}  // namespace pvlab
