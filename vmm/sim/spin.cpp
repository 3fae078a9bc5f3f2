// A spinner is parked until something could change what it sees, and is then charged for the spins
// that it would have made. A long spin costs the simulator no more than a short one.
#include <cstring>

#include "vcpu.hpp"

namespace pvlab::sim {
namespace {

void link(Watcher& watcher, Line& line) {
  watcher.link = &line.watchers;
  watcher.next = std::exchange(line.watchers, &watcher);
  if (watcher.next != nullptr) {
    watcher.next->link = &watcher.next;
  }
}

void unlink(Watcher& watcher) {
  if (Watcher** link = std::exchange(watcher.link, nullptr)) {
    *link = watcher.next;
    if (watcher.next != nullptr) {
      watcher.next->link = link;
    }
  }
}

u64 spins_to_cover(SimTime length, SimTime spin) {
  return length <= SimTime{0} ? 0 : static_cast<u64>((length + spin - SimTime{1}) / spin);
}

}  // namespace

// A thread of the same core can change the word and leave the line where it is.
bool Vcpu::is_stale(const Watcher& watcher) {
  return !Caches::can_read(host_.caches().line_of(watcher.word), seat_) ||
         std::memcmp(watcher.word, watcher.seen, watcher.size) != 0;
}

bool Vcpu::spin_to_next_poll(Spin& spin) {
  const SimTime spin_time = profile_.core.pause + profile_.cache.hit;
  const SimTime deadline{std::min<u64>(spin.limit.deadline.count, far_future.count())};
  for (;;) {
    if (spin.spins >= spin.limit.spins || time_ >= deadline) {
      return false;
    }
    u64 ahead =
        std::min(spin.limit.spins - spin.spins, spins_to_cover(deadline - time_, spin_time));
    for (Watcher& watcher : spin.watchers) {
      if (is_stale(watcher)) {
        ahead = std::min<u64>(ahead, watcher.period - spin.spins % watcher.period);
      } else {
        watcher.spinner = this;
        link(watcher, host_.caches().line_of(watcher.word));
      }
    }

    if (ahead > 1) {
      host_.set_working(*pcpu_, false);
      const SimTime woken = park_until(time_ + spin_time * static_cast<i64>(ahead));
      host_.set_working(*pcpu_, true);
      ahead = std::max<u64>(spins_to_cover(woken - time_, spin_time), 1);
    }
    for (Watcher& watcher : spin.watchers) {
      unlink(watcher);
    }
    spin.spins += ahead;
    time_ += spin_time * static_cast<i64>(ahead);
    if (time_ >= pcpu_->attention) {
      catch_up();
    }

    bool polled = false;
    for (Watcher& watcher : spin.watchers) {
      if (spin.spins % watcher.period == 0 && is_stale(watcher)) {
        read(watcher.word);
        std::memcpy(watcher.seen, watcher.word, watcher.size);
        polled = true;
      }
    }
    if (polled) {
      return true;
    }
  }
}

}  // namespace pvlab::sim
