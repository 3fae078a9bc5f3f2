#include "recorder.hpp"

namespace pvlab {
namespace {

// A guest's ring of long acquisitions cannot fill up sooner.
constexpr Nanos collection_period = 10ms;
static_assert(collection_period < Nanos{long_acquisition_ns} * recent_long_count);

Interval span_of(const Spell& spell) { return spell.time; }
Interval span_of(const LockUse& use) { return use.span(); }

// Leaves room for as many again, so that pruning is rare.
template <class Entry>
void keep_within(std::vector<Entry>& entries, const std::vector<Interval>& wanted,
                 std::size_t most) {
  std::erase_if(entries, [&](const Entry& entry) {
    return std::none_of(wanted.begin(), wanted.end(),
                        [&](Interval time) { return time.overlap(span_of(entry)) > 0ns; });
  });
  if (entries.size() > most) {
    std::nth_element(entries.begin(), entries.begin() + most, entries.end(),
                     [](const Entry& a, const Entry& b) { return a.weight() > b.weight(); });
    entries.resize(most);
  }
}

}  // namespace

Recorder::Recorder(VmShape shape, TickScale scale, IdVector<VmId, ExperimentMemory> experiments,
                   u32 trace_capacity)
    : logs_(shape, scale, std::move(experiments)),
      evidence_capacity_(logs_.sources().empty() ? 0 : 4096 + 512 * shape.total_vcpus()) {
  evidence_.spells.reserve(evidence_capacity_);
  evidence_.uses.reserve(evidence_capacity_ + logs_.sources().size() * recent_long_count);
  if (trace_capacity != 0) {
    trace_.emplace(TraceLogs{BoundedLog<Spell>(trace_capacity), BoundedLog<LockUse>(trace_capacity),
                             BoundedLog<Signal>(trace_capacity / 4)});
  }
}

void Recorder::add(Spell spell, Interval window) {
  if (spell.time.length() == 0ns) {
    return;
  }
  if (evidence_capacity_ != 0 && window.start != never) {
    note_activity(spell);
    evidence_.spells.push_back(spell);
    if (spell.time.end >= next_collection_) {
      next_collection_ = spell.time.end + collection_period;
      collect_long_uses(window);
    }
    if (std::max(evidence_.spells.size(), evidence_.uses.size()) >= evidence_capacity_) {
      prune(spell.time.end, window);
    }
  }
  if (trace_ && window.overlap(spell.time) > 0ns) {
    trace_->spells.add(spell);
  }
}

void Recorder::add(const Signal& signal, Interval window) {
  if (trace_ && window.contains(signal.time)) {
    trace_->signals.add(signal);
  }
}

void Recorder::note_activity(Spell& spell) const {
  if (spell.state == VcpuState::running) {
    return;
  }
  // Holding any lock outranks waiting for another.
  for (const Activity activity : {Activity::holding, Activity::releasing, Activity::waiting}) {
    for (const Context context : {Context::interrupt, Context::task}) {
      if (const Track& track = *logs_.track(spell.vcpu, context); track.activity == activity) {
        spell.activity = activity;
        spell.lock = track.current.lock % max_locks;
        return;
      }
    }
  }
}

void Recorder::collect_long_uses(Interval window) {
  const std::size_t known = evidence_.uses.size();
  logs_.take_long(evidence_.uses);
  for (std::size_t i = known; trace_ && i < evidence_.uses.size(); ++i) {
    if (window.overlap(evidence_.uses[i].span()) > 0ns) {
      trace_->long_uses.add(evidence_.uses[i]);
    }
  }
}

void Recorder::prune(Instant now, Interval window) {
  // In this order, or a wait that ends in between would be seen by neither.
  std::vector<Interval> wanted{with_margin({std::min(now, logs_.oldest_request()), now})};
  wanted.front().end = never;
  for (const LockUse& use : logs_.longest_waits(window)) {
    wanted.push_back(with_margin({use.requested, std::min(use.acquired, now)}));
  }
  keep_within(evidence_.spells, wanted, evidence_capacity_ / 2);
  keep_within(evidence_.uses, wanted, evidence_capacity_ / 2);
}

}  // namespace pvlab
