// Sweeps through a wait, keeping track of what is known of each vCPU at that moment.
#include "causes.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "order.hpp"

namespace pvlab {
namespace {

// A hold or a hand-over of this length is a cause in itself; shorter ones are the queue moving.
constexpr Nanos long_step{long_acquisition_ns};
// A waiter that has run this long beside a free lock was not kept from it by the scheduler.
constexpr Nanos fair_chance = 200us;

// Something that is true of a vCPU for a time.
enum class Fact : u8 {
  stolen,
  halted,
  holds,      // the victim's lock
  releases,   // it, and is off the CPU
  waits,      // for it
  accounted,  // makes no acquisition that the history lacks
  overtakes,  // the victim, again and again
};
constexpr std::size_t fact_count = static_cast<std::size_t>(Fact::overtakes) + 1;

struct Change {
  Instant time;
  CpuId cpu;
  Fact fact;
  int step;
};

struct Blame {
  CauseKind kind;
  std::optional<CpuId> cpu{};

  friend auto operator<=>(const Blame&, const Blame&) = default;
};

class Facts {
 public:
  explicit Facts(u32 cpu_count) : depths_(cpu_count) {}

  void apply(const Change& change) {
    count(change.cpu, -1);
    depths_[change.cpu][static_cast<std::size_t>(change.fact)] += change.step;
    count(change.cpu, +1);
  }

  [[nodiscard]] bool is(CpuId cpu, Fact fact) const {
    return depths_[cpu][static_cast<std::size_t>(fact)] > 0;
  }
  [[nodiscard]] bool is_all_accounted() const { return accounted_ == std::ssize(depths_); }
  [[nodiscard]] bool has_unstolen_waiter() const { return unstolen_waiters_ > 0; }
  [[nodiscard]] bool has_overtaker() const { return overtakers_ > 0; }
  [[nodiscard]] std::optional<CpuId> stolen_holder() const { return any_of(stolen_holders_); }
  [[nodiscard]] std::optional<CpuId> stolen_releaser() const { return any_of(stolen_releasers_); }
  [[nodiscard]] std::optional<CpuId> holder() const { return any_of(holders_); }

 private:
  static std::optional<CpuId> any_of(const std::set<CpuId>& cpus) {
    return cpus.empty() ? std::nullopt : std::optional(*cpus.begin());
  }

  void count(CpuId cpu, int step) {
    const auto list = [&](std::set<CpuId>& cpus, bool belongs) {
      if (belongs && step > 0) {
        cpus.insert(cpu);
      } else if (belongs) {
        cpus.erase(cpu);
      }
    };
    const bool stolen = is(cpu, Fact::stolen);
    accounted_ += is(cpu, Fact::accounted) ? step : 0;
    unstolen_waiters_ += is(cpu, Fact::waits) && !stolen ? step : 0;
    overtakers_ += is(cpu, Fact::overtakes) ? step : 0;
    list(holders_, is(cpu, Fact::holds));
    list(stolen_holders_, is(cpu, Fact::holds) && stolen);
    list(stolen_releasers_, is(cpu, Fact::releases) && stolen);
  }

  IdVector<CpuId, std::array<int, fact_count>> depths_;
  int accounted_ = 0;
  int unstolen_waiters_ = 0;
  int overtakers_ = 0;
  std::set<CpuId> holders_;
  std::set<CpuId> stolen_holders_;
  std::set<CpuId> stolen_releasers_;
};

class Inquiry {
 public:
  Inquiry(const Scene& scene, const History& history)
      : scene_(scene), history_(history), facts_(scene.shape.vcpus_per_vm) {
    for (const Spell& spell : history.spells) {
      add_facts(spell);
    }
    const VmId vm = scene.shape.vm_of(scene.victim.vcpu);
    for (const CpuId cpu : IdRange<CpuId>(scene.shape.vcpus_per_vm)) {
      for (const Context context : {Context::task, Context::interrupt}) {
        const std::span<const LockUse> uses = uses_of(history, scene.shape.vcpu(vm, cpu), context);
        add_facts(uses);
        count_overtakings(uses);
      }
    }
    std::stable_sort(changes_.begin(), changes_.end(),
                     [](const Change& a, const Change& b) { return a.time < b.time; });
    // Of those that never got the lock, the one that asked first is taken to be next.
    std::stable_sort(turns_.begin(), turns_.end(), [](const Turn& a, const Turn& b) {
      return std::pair(a.use->acquired, a.use->requested) <
             std::pair(b.use->acquired, b.use->requested);
    });
  }

  [[nodiscard]] u64 overtakings() const { return overtakings_; }

  std::map<Blame, Nanos> sweep() {
    std::map<Blame, Nanos> times;
    Instant now = scene_.wait().start;
    const auto advance_to = [&](Instant time) {
      if (time > now) {
        times[blame_at(now)] += time - now;
        now = time;
      }
    };
    for (const Change& change : changes_) {
      advance_to(change.time);
      facts_.apply(change);
    }
    advance_to(scene_.wait().end);
    return times;
  }

 private:
  struct Turn {
    const LockUse* use;
    Instant last_chance;  // the end of the last fair one that it had, and did not get the lock in
  };

  void add(VcpuId vcpu, Fact fact, Interval time) {
    const Interval wait = scene_.wait();
    if (wait.overlap(time) > 0ns) {
      changes_.push_back({std::max(time.start, wait.start), scene_.shape.cpu_of(vcpu), fact, +1});
      changes_.push_back({std::min(time.end, wait.end), scene_.shape.cpu_of(vcpu), fact, -1});
    }
  }

  void add_facts(const Spell& spell) {
    if (spell.state == VcpuState::running) {
      return;
    }
    add(spell.vcpu, Fact::accounted, spell.time);
    add(spell.vcpu, is_stolen(spell.state) ? Fact::stolen : Fact::halted, spell.time);
    // The guest's own times miss a preemption that came as it read its clock.
    if (spell.lock == scene_.victim.lock && spell.activity == Activity::holding) {
      add(spell.vcpu, Fact::holds, spell.time);
    } else if (spell.lock == scene_.victim.lock && spell.activity == Activity::releasing) {
      add(spell.vcpu, Fact::releases, spell.time);
    }
  }

  void add_facts(std::span<const LockUse> uses) {
    const LockUse* previous = nullptr;
    for (const LockUse& use : uses) {
      const bool follows =
          previous != nullptr && previous->ordinal != 0 && use.ordinal == previous->ordinal + 1;
      add(use.vcpu, Fact::accounted, {follows ? previous->released : use.requested, use.released});
      if (use.lock == scene_.victim.lock) {
        add(use.vcpu, Fact::waits, use.wait());
        add(use.vcpu, Fact::holds, use.hold());
        turns_.push_back({&use, last_chance_of(use)});
      }
      previous = &use;
    }
  }

  [[nodiscard]] Instant last_chance_of(const LockUse& use) const {
    const std::span<const Spell> spells = spells_of(history_, use.vcpu);
    const Instant end = std::min(use.acquired, scene_.window.end);
    auto spell = std::partition_point(spells.begin(), spells.end(),
                                      [&](const Spell& each) { return each.time.end < end; });
    while (spell != spells.begin() && (--spell)->time.end > use.requested) {
      if (spell->state == VcpuState::running && spell->time.length() >= fair_chance) {
        return spell->time.end;
      }
    }
    return Instant::min();
  }

  [[nodiscard]] bool overtakes(const LockUse& use) const {
    return use.lock == scene_.victim.lock && use.requested > scene_.victim.requested &&
           use.acquired < scene_.wait().end;
  }

  // With one lock, whatever a vCPU acquired between two overtakings was an overtaking too.
  void count_overtakings(std::span<const LockUse> uses) {
    const LockUse* previous = nullptr;
    for (const LockUse& use : uses) {
      if (!overtakes(use)) {
        continue;
      }
      if (scene_.has_one_lock && previous != nullptr && previous->ordinal != 0 &&
          use.ordinal > previous->ordinal + 1) {
        overtakings_ += use.ordinal - previous->ordinal - 1;
        add(use.vcpu, Fact::overtakes, {previous->released, use.requested});
      }
      ++overtakings_;
      previous = &use;
    }
  }

  // The lock's time from the release before this acquisition to its own release.
  [[nodiscard]] Blame moving_queue(const LockUse& use) const {
    return {overtakes(use) ? CauseKind::passed_over : CauseKind::queue};
  }

  Blame blame_at(Instant now) {
    while (next_ < turns_.size() && turns_[next_].use->acquired <= now) {
      ++next_;
    }
    const CpuId victim = scene_.shape.cpu_of(scene_.victim.vcpu);
    const LockUse* last = next_ == 0 ? nullptr : turns_[next_ - 1].use;
    if (const std::optional<CpuId> holder = facts_.stolen_holder(); holder && holder != victim) {
      return {CauseKind::holder_preempted, holder};
    }
    const bool lock_is_free = !facts_.holder() && facts_.is_all_accounted();
    if (lock_is_free && facts_.has_unstolen_waiter()) {
      if (const std::optional<Blame> blame = blame_for_free_lock(now, last)) {
        return *blame;
      }
    }
    if (facts_.is(victim, Fact::stolen)) {
      return {CauseKind::self_preempted};
    }
    if (last != nullptr && last->hold().contains(now)) {
      return last->hold().length() >= long_step
                 ? Blame{CauseKind::long_hold, scene_.shape.cpu_of(last->vcpu)}
                 : moving_queue(*last);
    }
    return {facts_.has_overtaker() ? CauseKind::passed_over : CauseKind::unknown};
  }

  // Nothing if the victim's own absence is explanation enough.
  [[nodiscard]] std::optional<Blame> blame_for_free_lock(Instant now, const LockUse* last) const {
    const auto turn = std::find_if(turns_.begin() + static_cast<i64>(next_), turns_.end(),
                                   [&](const Turn& each) { return each.use->requested <= now; });
    if (turn == turns_.end()) {
      return std::nullopt;
    }
    const CpuId next = scene_.shape.cpu_of(turn->use->vcpu);
    const CpuId victim = scene_.shape.cpu_of(scene_.victim.vcpu);
    const bool was_absence = now >= turn->last_chance;
    // Unless the next in line is absent too, unlock() has evidently not done its work yet.
    const std::optional<CpuId> releaser = facts_.stolen_releaser();
    if (facts_.is(next, Fact::stolen) && was_absence) {
      return next == victim ? std::nullopt : std::optional(Blame{CauseKind::next_preempted, next});
    }
    if (releaser) {
      return Blame{CauseKind::holder_preempted, releaser};
    }
    if (facts_.is(next, Fact::halted) && was_absence) {
      return Blame{CauseKind::next_halted, next};
    }
    if (facts_.is(victim, Fact::stolen)) {
      return std::nullopt;
    }
    const Instant free_since = last != nullptr ? last->released : scene_.wait().start;
    const Interval free{free_since, std::min(turn->use->acquired, scene_.window.end)};
    return free.length() >= long_step ? Blame{CauseKind::lock_idle} : moving_queue(*turn->use);
  }

  const Scene& scene_;
  const History& history_;
  Facts facts_;
  std::vector<Change> changes_;
  std::vector<Turn> turns_;  // at the victim's lock, in the order in which they got it
  std::size_t next_ = 0;     // the first of them that has not got it yet
  u64 overtakings_ = 0;
};

std::vector<StallCause> by_kind(const std::map<Blame, Nanos>& times) {
  std::vector<StallCause> causes;
  Nanos greatest{};
  for (const auto& [blame, time] : times) {
    if (causes.empty() || causes.back().kind != blame.kind) {
      causes.push_back({blame.kind});
      greatest = 0ns;
    }
    StallCause& cause = causes.back();
    cause.time += time;
    cause.vcpu_count += blame.cpu ? 1 : 0;
    if (time > greatest) {
      greatest = time;
      cause.vcpu = blame.cpu;
    }
  }
  std::stable_sort(causes.begin(), causes.end(),
                   [](const StallCause& a, const StallCause& b) { return a.time > b.time; });
  return causes;
}

}  // namespace

Stall explain(const Scene& scene, const History& history) {
  Inquiry inquiry(scene, history);
  const LockUse& victim = scene.victim;
  return {.vm = number(scene.shape.vm_of(victim.vcpu)),
          .vcpu = scene.shape.cpu_of(victim.vcpu),
          .lock = victim.lock,
          .in_interrupt = victim.context == Context::interrupt,
          .finished = victim.acquired < scene.window.end,
          .start = victim.requested - scene.window.start,
          .wait = scene.wait().length(),
          .passed_over = inquiry.overtakings(),
          .causes = by_kind(inquiry.sweep())};
}

}  // namespace pvlab
