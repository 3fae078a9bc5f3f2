#include "thread_clock.hpp"

#include <sched.h>
#include <unistd.h>

#include <cerrno>

#include "lab/experiment/instruments/wind_down.hpp"

namespace pvlab::native {

bool ThreadClock::attach() {
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
  receive_signal(SIGALRM, on_timer);
  sigevent event{};
  event.sigev_value.sival_ptr = this;
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGALRM;
  event._sigev_un._tid = gettid();
  return timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
}

void ThreadClock::arm(const Window& window) {
  const TickScale scale{host_ticks(), host_tick_hertz()};
  const Nanos now = read_clock(CLOCK_MONOTONIC);
  edges_ = {now + scale.instant_of(window.start).time_since_epoch(),
            now + scale.instant_of(window.end).time_since_epoch()};
  ring_at(edges_.front());
}

void ThreadClock::ring_at(Nanos time) const {
  const itimerspec once{{}, to_timespec(time)};
  timer_settime(timer_, TIMER_ABSTIME, &once, nullptr);
}

void ThreadClock::on_timer(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_TIMER) {
    return;
  }
  const int interrupted_error = errno;
  ThreadClock& clock = *static_cast<ThreadClock*>(info->si_value.sival_ptr);
  const std::size_t count = clock.reading_count_;
  if (count < clock.readings_.size()) {
    clock.readings_.at(count) = clock.so_far();
    ++clock.reading_count_;
  }
  if (count == 0) {
    clock.ring_at(clock.edges_.back());
  } else if (clock.track_.has_finished == 0) {
    // Short turns, as the hypervisor gives them in a wind-down.
    sched_yield();
    clock.ring_at(read_clock(CLOCK_MONOTONIC) + WindDown::first_turn);
  }
  errno = interrupted_error;
}

ThreadTimes ThreadClock::so_far() const {
  return {read_clock(cpu_clock_), program_.time_asleep(cpu_)};
}

ThreadTimes ThreadClock::in_window() const {
  const std::size_t count = reading_count_;
  if (count == 0) {
    return {};
  }
  const ThreadTimes end = count == readings_.size() ? readings_.back() : so_far();
  return {end.on_cpu - readings_.front().on_cpu, end.asleep - readings_.front().asleep};
}

}  // namespace pvlab::native
