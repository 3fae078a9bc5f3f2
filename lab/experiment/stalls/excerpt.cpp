#include "excerpt.hpp"

#include <algorithm>
#include <set>

#include "lab/experiment/instruments/recorder.hpp"
#include "order.hpp"

namespace pvlab {
namespace {

using State = StallTimeline::State;
using Stretch = StallTimeline::Stretch;

constexpr std::size_t most_rows = 8;
constexpr std::size_t most_stretches = 16;  // of scheduling in a row, and of the lock

State state_of(VcpuState state) {
  switch (state) {
    case VcpuState::running:
      return State::running;
    case VcpuState::runnable:
      return State::preempted;
    case VcpuState::suspended:
      return State::injected;
    default:
      return State::halted;
  }
}

std::set<CpuId> choose_rows(const Stall& stall, u32 cpu_count) {
  std::vector<CpuId> wanted{stall.vcpu};
  for (const StallCause& cause : stall.causes) {
    wanted.push_back(cause.vcpu.value_or(stall.vcpu));
  }
  for (const CpuId cpu : IdRange<CpuId>(cpu_count)) {
    wanted.push_back(cpu);
  }
  std::set<CpuId> rows;
  for (std::size_t i = 0; i < wanted.size() && rows.size() < most_rows; ++i) {
    rows.insert(wanted[i]);
  }
  return rows;
}

// Returns how many went.
std::size_t keep_longest(std::vector<Stretch>& stretches) {
  const std::size_t count = stretches.size();
  std::stable_sort(stretches.begin(), stretches.end(), [](const Stretch& a, const Stretch& b) {
    return a.end - a.start > b.end - b.start;
  });
  stretches.resize(std::min(count, most_stretches));
  std::stable_sort(stretches.begin(), stretches.end(),
                   [](const Stretch& a, const Stretch& b) { return a.start < b.start; });
  return count - stretches.size();
}

}  // namespace

StallTimeline excerpt(const Scene& scene, const History& history, const Stall& stall) {
  const Instant zero = scene.window.start;
  Interval shown = with_margin(scene.wait());
  shown.end = std::min(shown.end, scene.window.end);
  const auto add = [&](std::vector<Stretch>& stretches, State state, Interval time) {
    if (shown.overlap(time) > 0ns) {
      stretches.push_back(
          {state, std::max(time.start, shown.start) - zero, std::min(time.end, shown.end) - zero});
    }
  };

  StallTimeline timeline{.start = shown.start - zero, .end = shown.end - zero};
  for (const CpuId cpu : choose_rows(stall, scene.shape.vcpus_per_vm)) {
    const VcpuId vcpu = scene.shape.vcpu(VmId{stall.vm}, cpu);
    StallTimeline::Row row{cpu};
    for (const Spell& spell : spells_of(history, vcpu)) {
      add(row.scheduling, state_of(spell.state), spell.time);
    }
    for (const Context context : {Context::task, Context::interrupt}) {
      for (const LockUse& use : uses_of(history, vcpu, context)) {
        if (use.lock == stall.lock) {
          add(row.lock, State::waiting, use.wait());
          add(row.lock, State::holding, use.hold());
        }
      }
    }
    timeline.omitted_stretches += keep_longest(row.scheduling) + keep_longest(row.lock);
    timeline.rows.push_back(std::move(row));
  }
  timeline.omitted_vcpus = scene.shape.vcpus_per_vm - static_cast<u32>(timeline.rows.size());
  return timeline;
}

}  // namespace pvlab
