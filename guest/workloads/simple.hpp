#pragma once

#include "protected_data.hpp"
#include "workload.hpp"

namespace pvlab::guest {

struct Simple {
  static constexpr WorkloadInfo info{"simple", "think, lock, write some lines and work, unlock",
                                     Subject::lock};

  template <Platform P, Lock L>
  [[noreturn]] static void run() {
    L& lock = P::template per_vm<L>();
    DataLine* data = P::template per_vm<std::array<DataLine, max_lines>>().data();
    Meter<P> meter(Context::task);
    const u64 think = meter.plan().think_work;
    const u64 hold = meter.plan().hold_work;
    const u32 lines = meter.plan().lines;
    const Writer self = Writer::self<P>();
    meter.get_ready();
    for (;;) {
      P::work(think);
      meter.about_to_lock(0);
      acquire(lock);
      meter.locked();
      const Entered entered = enter_writing<P>(data, lines, self);
      P::work(hold);
      if (!leave_writing<P>(data, entered, self)) [[unlikely]] {
        ++meter.track().violations;
      }
      meter.about_to_unlock();
      release(lock);
      meter.unlocked();
      meter.count_handover(entered.previous, self);
    }
  }
};

}  // namespace pvlab::guest
