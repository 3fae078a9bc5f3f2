// qspinlock, but test-and-set on the same word once a hypervisor has been detected: what Linux
// falls back to in a guest without paravirt spinlocks. The fast path does not test the switch.
#pragma once

#include "queued_lock.hpp"
#include "tas.hpp"

namespace pvlab {
namespace queued {

template <Platform P>
struct VirtPolicy : private PlainPolicy<P> {
  using Plain = PlainPolicy<P>;
  using Node = PlainNode;
  using Settings = PlainSettings;
  using Plain::settings, Plain::count_queueing, Plain::prepare, Plain::try_before_queueing,
      Plain::is_open_to_arrivals, Plain::exchange_tail, Plain::wait_until_head, Plain::wait_as_head,
      Plain::try_leave_empty_queue, Plain::make_head, Plain::unlock;

  struct Switch {
    bool use_test_and_set = false;
  };

  static void boot() {
    P::template per_vm<Switch>().use_test_and_set = P::has(Feature::hypervisor);
  }

  static bool lock_without_queue(LockWord& word, u32 found) {
    if (!P::template per_vm<Switch>().use_test_and_set) {
      return Plain::lock_without_queue(word, found);
    }
    P::count(Event::virt_test_and_set);
    // Unlike `tas`, this pauses after a lost compare-and-swap too.
    for (;; P::delay(1)) {
      u32 unlocked = await<P>(word.whole, Order::relaxed, is_zero);
      // Acquire pairs with the release in unlock().
      if (P::compare_exchange(word.whole, unlocked, locked, Order::acquire)) {
        return true;
      }
    }
  }
};

}  // namespace queued

template <Platform P>
class VirtSpinlock : public queued::QueuedLock<P, queued::VirtPolicy<P>> {
 public:
  static constexpr LockInfo info{"virt-spinlock", "qspinlock, but test-and-set under a hypervisor",
                                 QueueHead::without_hypervisor};
  static constexpr std::array counters{EventGroup::pending, EventGroup::queue,
                                       EventGroup::tail_loop, EventGroup::virt};
};

}  // namespace pvlab
