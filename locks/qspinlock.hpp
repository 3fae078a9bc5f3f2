// Linux's default spinlock: four bytes, first come, first served once there is a queue.
// queued_lock.hpp has the algorithm.
#pragma once

#include "queued_lock.hpp"

namespace pvlab {

template <Platform P>
class Qspinlock : public queued::QueuedLock<P, queued::PlainPolicy<P>> {
 public:
  static constexpr LockInfo info{"qspinlock", "Linux's 4-byte queued spinlock", QueueHead::always};
  static constexpr std::array counters{EventGroup::pending, EventGroup::queue,
                                       EventGroup::tail_loop};
};

}  // namespace pvlab
