#pragma once

#include "protected_data.hpp"
#include "workload.hpp"

namespace pvlab::guest {

struct Simple {
  static constexpr WorkloadInfo info{"simple", "think, lock, write some lines and work, unlock",
                                     Subject::lock};

  template <Platform P, Lock L>
  [[noreturn]] static void run() {
    Guarded<L>& guarded = P::template per_vm<Guarded<L>>();
    Meter<P> meter(Context::task);
    const u64 think = meter.plan().think_work;
    const u64 hold = meter.plan().hold_work;
    const u32 lines = meter.plan().lines;
    DataLine* data = data_lines<P>();
    Stamp& first = meter.plan().untimed_spins != 0 ? guarded.stamp : data[0];
    const Writer self = Writer::self<P>();
    meter.get_ready();
    for (;;) {
      const bool is_last = meter.is_past_end();
      if (meter.untimed_allowance() == 0 || !run_untimed(meter, guarded, self)) {
        P::work(is_last ? 0 : think);
        meter.about_to_lock(0);
        acquire(guarded.lock);
      }
      meter.locked();
      const Entered entered = enter_writing<P>(first, data, lines, self);
      meter.hold(hold, is_last);
      if (!leave_writing<P>(first, entered, self)) [[unlikely]] {
        ++meter.track().violations;
      }
      meter.about_to_unlock();
      release(guarded.lock);
      meter.unlocked();
      meter.count_handover(entered.previous, self);
      if (is_last) [[unlikely]] {
        meter.finish();
      }
    }
  }

 private:
  // Under the sampled meter the first line that is written is the lock's own, as in most kernel
  // structures. Moving a second line would cost as much as a short critical section.
  template <class L>
  struct Guarded {
    L lock{};
    Stamp stamp{};
  };

  template <class P>
  static DataLine* data_lines() {
    return P::template per_vm<std::array<DataLine, max_lines>>().data();
  }

  // True if it ends early with the lock held, because a wait grew long.
  template <class P, class L>
  [[gnu::noinline]] static bool run_untimed(Meter<P>& meter, Guarded<L>& guarded, Writer self) {
    const Plan& plan = meter.plan();
    Track& track = meter.track();
    const u32 spins = plan.untimed_spins;
    const bool is_bare = plan.think_work == 0 && plan.hold_work == 0 && plan.lines == 1;
    const u32 allowance = meter.untimed_allowance();
    meter.begin_untimed(0);
    for (u32 left = allowance; left != 0; --left) {
      if (!is_bare) [[unlikely]] {
        P::work(plan.think_work);
      }
      publish(track, Activity::waiting);
      acquire(guarded.lock);
      publish(track, Activity::holding);
      if (track.spins_until_exact != spins) [[unlikely]] {
        if (meter.has_become_exact()) {
          meter.end_untimed(allowance - left);
          return true;
        }
        track.spins_until_exact = spins;
      }
      Writer previous{0};
      bool was_alone = false;
      if (is_bare) [[likely]] {
        was_alone = pass_alone<P>(guarded.stamp, self, previous);
      } else {
        const Entered entered = enter_writing<P>(guarded.stamp, data_lines<P>(), plan.lines, self);
        P::work(plan.hold_work);
        was_alone = leave_writing<P>(guarded.stamp, entered, self);
        previous = entered.previous;
      }
      if (!was_alone) [[unlikely]] {
        ++track.violations;
      }
      publish(track, Activity::releasing);
      release(guarded.lock);
      publish(track, Activity::outside);
      if (previous.hands_over_to(self)) [[unlikely]] {
        meter.count_handover(previous, self);
      }
    }
    meter.end_untimed(allowance);
    return false;
  }
};

}  // namespace pvlab::guest
