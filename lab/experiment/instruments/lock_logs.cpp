#include "lock_logs.hpp"

#include <algorithm>
#include <tuple>

namespace pvlab {
namespace {

// Any reading further off is taken for `never`, so that sums of times cannot overflow.
constexpr Nanos horizon = 24h * 365;

template <class Word>
Word load(const Word& word) {
  Word value;
  __atomic_load(&word, &value, __ATOMIC_ACQUIRE);
  return value;
}

Acquisition copy_of(const Acquisition& entry) {
  return {{load(entry.requested.count)},
          {load(entry.acquired.count)},
          {load(entry.released.count)},
          load(entry.lock),
          load(entry.ordinal)};
}

}  // namespace

LockLogs::LockLogs(VmShape shape, TickScale scale, IdVector<VmId, ExperimentMemory> experiments)
    : scale_(scale), experiments_(std::move(experiments)) {
  for (const VcpuId vcpu : IdRange<VcpuId>(experiments_.empty() ? 0 : shape.total_vcpus())) {
    const ExperimentMemory& memory = experiments_[shape.vm_of(vcpu)];
    for (const Context context : {Context::task, Context::interrupt}) {
      sources_.push_back({vcpu, context, &memory, &memory.track(shape.cpu_of(vcpu), context)});
    }
  }
  taken_.resize(sources_.size());
}

const Track* LockLogs::track(VcpuId vcpu, Context context) const {
  return sources_.empty()
             ? nullptr
             : sources_[number(vcpu) * context_count + static_cast<u32>(context)].track;
}

LockUse LockLogs::read(const Source& source, const Acquisition& logged) const {
  const Acquisition entry = copy_of(logged);
  // From lengths, so that a wait is to the nanosecond what the figures say.
  const auto after = [&](Instant start, Ticks from, Ticks to) {
    const Nanos length = to > from ? scale_.length_of(to - from) : 0ns;
    return start == never || length > horizon ? never : start + length;
  };
  const Instant requested = after(Instant{}, scale_.origin, entry.requested);
  const Instant acquired = after(requested, entry.requested, entry.acquired);
  const Instant released = after(acquired, entry.acquired, entry.released);
  return {requested,    acquired, released, source.vcpu, source.context, entry.lock % max_locks,
          entry.ordinal};
}

void LockLogs::take_long(std::vector<LockUse>& into) {
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const Track& track = *sources_[i].track;
    const u64 count = load(track.long_count);
    const u64 fresh = std::min<u64>(count - std::exchange(taken_[i], count), recent_long_count);
    for (u64 index = count - fresh; index != count; ++index) {
      const LockUse use = read(sources_[i], track.recent_long[index % recent_long_count]);
      // A running guest may have come round to this slot meanwhile.
      if (load(track.long_count) - index < recent_long_count) {
        into.push_back(use);
      }
    }
  }
}

std::vector<LockUse> LockLogs::longest_waits(Interval window) const {
  std::vector<LockUse> waits;
  for (const Source& source : sources_) {
    for (const Acquisition& entry : source.track->longest_waits) {
      if (load(entry.acquired.count) != 0) {
        waits.push_back(read(source, entry));
      }
    }
  }
  keep_longest_waits(waits, window);
  return waits;
}

Instant LockLogs::oldest_request() const {
  Instant oldest = never;
  for (const Source& source : sources_) {
    if (load(source.track->activity) != Activity::outside) {
      oldest = std::min(oldest, read(source, source.track->current).requested);
    }
  }
  return oldest;
}

void keep_longest_waits(std::vector<LockUse>& uses, Interval window) {
  std::erase_if(uses, [&](const LockUse& use) {
    return use.requested >= window.end || use.acquired < window.start ||
           use.acquired == use.requested;
  });
  const auto rank = [&](const LockUse& use) {
    return std::tuple(use.requested - std::min(use.acquired, window.end), use.requested, use.vcpu);
  };
  std::sort(uses.begin(), uses.end(),
            [&](const LockUse& a, const LockUse& b) { return rank(a) < rank(b); });
  uses.erase(std::unique(uses.begin(), uses.end(),
                         [&](const LockUse& a, const LockUse& b) { return rank(a) == rank(b); }),
             uses.end());
  uses.resize(std::min(uses.size(), kept_wait_count));
}

}  // namespace pvlab
