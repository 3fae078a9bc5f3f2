#include "trial.hpp"

#include <algorithm>
#include "pace.hpp"

namespace pvlab::map {
namespace {

// The vCPUs that are not frozen, run as if each had a CPU of its own.
class Others {
 public:
  Others(Stage& stage, CpuId frozen, Nanos window) : stage_(stage), window_(window) {
    for (const CpuId cpu : IdRange<CpuId>(actor_count)) {
      stage.mark_preempted(cpu, cpu == frozen);
      if (cpu != frozen) {
        cpus_.push_back(cpu);
      }
    }
  }

  [[nodiscard]] Harm harm(Victims victims) const {
    return {victims, victims == Victims::none ? longest_stall_ : window_, another_got_it_,
            a_writer_got_it_};
  }
  [[nodiscard]] bool is_done(CpuId cpu) const { return stage_.actor(cpu).doing == Doing::nothing; }
  [[nodiscard]] bool all_done() const {
    return std::ranges::all_of(cpus_, [&](CpuId cpu) { return is_done(cpu); });
  }

  // Has one that is idle ask for the lock. No scene uses all of them.
  CpuId send_newcomer() {
    const CpuId cpu = *std::ranges::find_if(cpus_, [&](CpuId each) { return is_done(each); });
    stage_.cue_acquire(cpu, Mode::exclusive);
    return cpu;
  }

  // Whoever has the lock releases it, until nobody can go on without waiting.
  void drain() {
    for (bool moved = true; moved;) {
      moved = false;
      for (const bool holders : {true, false}) {
        for (const CpuId cpu : cpus_) {
          if (holders == (stage_.actor(cpu).doing == Doing::holding)) {
            moved |= go_on(cpu, Pace::brisk(window_));
          }
        }
      }
    }
  }

  // The same, but each may spin for the window. True if all have finished.
  bool wait_for_all() {
    const Ticks start = stage_.clock().now();
    Nanos elapsed{};
    drain();
    while (!all_done() && elapsed < window_ && any_can_run()) {
      const Nanos slice = next_slice(elapsed, window_);
      elapsed += slice;
      stage_.clock().advance(start, elapsed);
      bool moved = false;
      for (const CpuId cpu : cpus_) {
        moved |= go_on(cpu, {slice});
      }
      if (moved) {
        drain();
      }
    }
    longest_stall_ = std::max(longest_stall_, elapsed);
    return all_done();
  }

  // One takes the lock, and two more wait for it until they have given up any short cut.
  void contend() {
    const Nanos patience = window_ / 5;
    take_turn(stage_, send_newcomer(), {patience});
    for (int waiter = 0; waiter < 2; ++waiter) {
      const CpuId cpu = send_newcomer();
      take_turn(stage_, cpu, Pace::brisk(window_));
      stage_.clock().advance(stage_.clock().now(), patience);
      take_turn(stage_, cpu, {patience});
    }
  }

 private:
  bool go_on(CpuId cpu, Pace pace) {
    if (stage_.actor(cpu).doing == Doing::holding) {
      stage_.cue_release(cpu);
    }
    const bool returned = take_turn(stage_, cpu, pace);
    if (const Actor& actor = stage_.actor(cpu); actor.doing == Doing::holding) {
      another_got_it_ = true;
      a_writer_got_it_ |= actor.mode == Mode::exclusive;
    }
    return returned;
  }

  [[nodiscard]] bool any_can_run() const {
    return std::ranges::any_of(cpus_, [&](CpuId cpu) { return stage_.actor(cpu).can_run(); });
  }

  Stage& stage_;
  Nanos window_;
  std::vector<CpuId> cpus_;
  Nanos longest_stall_{};
  bool another_got_it_ = false;
  bool a_writer_got_it_ = false;
};

}  // namespace

Harm watch_others(Stage& stage, CpuId frozen, Nanos window) {
  Others others(stage, frozen, window);
  others.drain();
  const CpuId newcomer = others.send_newcomer();
  if (!others.wait_for_all()) {
    return others.harm(others.is_done(newcomer) ? Victims::some : Victims::all);
  }
  // A lock that lets newcomers steal may still trap those who have to queue.
  others.contend();
  return others.harm(others.wait_for_all() ? Victims::none : Victims::some);
}

bool has_taken_lock(Stage& stage, CpuId cpu, const Harm& harm, Nanos window) {
  if (stage.actor(cpu).doing == Doing::releasing) {
    return true;
  }
  if (stage.actor(cpu).mode == Mode::shared ? harm.a_writer_got_it : harm.another_got_it) {
    return false;
  }
  // A few spins, since it may have stopped between reading a word and looking at it again.
  const Pace pace{Pace::brisk(window).time, 4};
  if (take_turn(stage, cpu, pace)) {
    return true;
  }
  // A new owner may have to wait for a successor who is halfway into the queue.
  for (const CpuId other : IdRange<CpuId>(actor_count)) {
    if (other != cpu && stage.actor(other).doing == Doing::acquiring) {
      take_turn(stage, other, Pace::brisk(window));
    }
  }
  return take_turn(stage, cpu, pace);
}

}  // namespace pvlab::map
