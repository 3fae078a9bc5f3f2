// Joins the hypervisor's recorder with what the guests' logs hold at the end.
#include "review.hpp"

#include "causes.hpp"
#include "excerpt.hpp"
#include "order.hpp"
#include "trace.hpp"

namespace pvlab {
namespace {

std::optional<LockUse> unfinished_use(const LockLogs& logs, const LockLogs::Source& source) {
  std::optional<Acquisition> last = unfinished(*source.track);
  if (!last) {
    return std::nullopt;
  }
  const Track& track = *source.track;
  last->ordinal = static_cast<u32>(last->acquired == Ticks::never() ? track.acquisitions + 1
                                   : track.measuring != 0           ? track.acquisitions
                                                                    : 0);
  return logs.read(source, *last);
}

class Review {
 public:
  Review(const Recording& recording, const Recorder* recorder)
      : recording_(recording),
        recorder_(recorder),
        logs_(recording.shape, recording.scale, recording.experiments),
        longest_(logs_.longest_waits(recording.window)) {
    logs_.take_long(at_end_);
    for (const LockLogs::Source& source : logs_.sources()) {
      if (const std::optional<LockUse> use = unfinished_use(logs_, source)) {
        at_end_.push_back(*use);
        longest_.push_back(*use);
      }
    }
    keep_longest_waits(longest_, recording.window);
    at_end_.insert(at_end_.end(), longest_.begin(), longest_.end());
  }

  [[nodiscard]] StallReport stalls() const {
    StallReport report;
    for (const LockUse& victim : longest_) {
      const VmId vm = recording_.shape.vm_of(victim.vcpu);
      const Scene scene{.shape = recording_.shape,
                        .window = recording_.window,
                        .victim = victim,
                        .has_one_lock = recording_.experiments[vm].lock_count() == 1};
      const History history = history_of(vm, with_margin(scene.wait()));
      report.stalls.push_back(explain(scene, history));
      if (!report.around_worst) {
        report.around_worst = excerpt(scene, history, report.stalls.front());
      }
    }
    return report;
  }

  [[nodiscard]] Trace trace(u32 capacity) const {
    const Recorder::TraceLogs& logs = recorder_->trace().value();
    Trace trace{
        .window = recording_.window,
        .history = {logs.spells.entries(), traced_uses(logs, capacity), logs.signals.entries()},
        .dropped = {logs.spells.dropped(), logs.signals.dropped()}};
    put_in_order(trace.history);
    for (const LockLogs::Source& source : logs_.sources()) {
      add_omissions(trace, source);
    }
    return trace;
  }

 private:
  [[nodiscard]] std::span<const Acquisition> samples_of(const LockLogs::Source& source) const {
    return source.memory->samples(recording_.shape.cpu_of(source.vcpu), source.context);
  }

  [[nodiscard]] History history_of(VmId vm, Interval time) const {
    History history;
    const auto belongs = [&](VcpuId vcpu, Interval span) {
      return recording_.shape.vm_of(vcpu) == vm && time.overlap(span) > 0ns;
    };
    const auto take = [&](const LockUse& use) {
      if (belongs(use.vcpu, use.span())) {
        history.uses.push_back(use);
      }
    };
    if (recorder_ != nullptr) {
      const History& evidence = recorder_->evidence();
      std::copy_if(evidence.spells.begin(), evidence.spells.end(),
                   std::back_inserter(history.spells),
                   [&](const Spell& spell) { return belongs(spell.vcpu, spell.time); });
      std::for_each(evidence.uses.begin(), evidence.uses.end(), take);
    }
    std::for_each(at_end_.begin(), at_end_.end(), take);
    const Ticks first = recording_.scale.reading_at(std::max(time.start, Instant{}));
    const Ticks last = recording_.scale.reading_at(time.end);
    for (const LockLogs::Source& source : logs_.sources()) {
      for (const Acquisition& sample : samples_of(source)) {
        if (sample.released > first && sample.requested < last) {
          take(logs_.read(source, sample));
        }
      }
    }
    put_in_order(history);
    return history;
  }

  [[nodiscard]] std::vector<LockUse> traced_uses(const Recorder::TraceLogs& logs,
                                                 u32 capacity) const {
    History all{.uses = logs.long_uses.entries()};
    all.uses.insert(all.uses.end(), at_end_.begin(), at_end_.end());
    for (const LockLogs::Source& source : logs_.sources()) {
      const CpuId cpu = recording_.shape.cpu_of(source.vcpu);
      for (const Acquisition& entry : source.memory->traced(cpu, source.context)) {
        all.uses.push_back(logs_.read(source, entry));
      }
      // These make up for long ones that overflowed every other log.
      for (const Acquisition& sample : samples_of(source)) {
        if (const LockUse use = logs_.read(source, sample);
            use.weight() >= Nanos{long_acquisition_ns}) {
          all.uses.push_back(use);
        }
      }
    }
    std::erase_if(all.uses, [&](const LockUse& use) {
      return use.requested >= recording_.window.end || use.released < recording_.window.start;
    });
    put_in_order(all);
    std::stable_sort(all.uses.begin(), all.uses.end(),
                     [](const LockUse& a, const LockUse& b) { return a.requested < b.requested; });
    BoundedLog<LockUse> kept(capacity);
    for (const LockUse& use : all.uses) {
      kept.add(use);
    }
    return kept.entries();
  }

  // The ordinals of two acquisitions say how many lie between them.
  void add_omissions(Trace& trace, const LockLogs::Source& source) const {
    const Interval window = trace.window;
    const u64 total = source.track->acquisitions;
    u64 counted = 0;
    Instant since = window.start;
    const auto omit = [&](u64 count, Instant until) {
      if (count != 0) {
        trace.omissions.push_back({{since, until}, source.vcpu, source.context, count});
        trace.dropped.acquisitions += count;
        counted += count;
      }
    };
    for (const LockUse& use : uses_of(trace.history, source.vcpu, source.context)) {
      const u64 left = total - counted;
      if (use.acquired >= window.end) {
        omit(left, use.requested);
      } else if (use.ordinal != 0 && left != 0) {
        omit(std::min<u64>(static_cast<u32>(use.ordinal - counted - 1), left - 1), use.requested);
        ++counted;
      }
      since = use.released;
    }
    omit(total - counted, window.end);
  }

  const Recording& recording_;
  const Recorder* recorder_;
  LockLogs logs_;
  std::vector<LockUse> longest_;
  std::vector<LockUse> at_end_;
};

}  // namespace

void review(RunResult& result, const Recording& recording, const Recorder* recorder) {
  const Review review(recording, recorder);
  result.stall_report = review.stalls();
  if (recorder != nullptr && recorder->trace()) {
    result.trace = std::make_shared<const Trace>(review.trace(result.config.trace_capacity));
  }
}

}  // namespace pvlab
