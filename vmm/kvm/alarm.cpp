#include "alarm.hpp"

#include <sys/prctl.h>

#include "vmm/support/host_clock.hpp"

namespace pvlab::kvm {
namespace {

constinit thread_local std::atomic<kvm_run*> running = nullptr;
constinit thread_local std::atomic<bool> timer_fired = false;

// A signal that lands just before KVM_RUN would otherwise be lost.
void on_signal(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code == SI_TIMER) {
    timer_fired.store(true, std::memory_order_relaxed);
  }
  if (kvm_run* state = running.load(std::memory_order_relaxed)) {
    state->immediate_exit = 1;
  }
}

}  // namespace

// Each side stores and then loads, so at least one sees the other.
void Doorbell::ring() {
  if (rung_.exchange(1) != 0) {
    return;
  }
  const Place place = place_.load();
  if (place == Place::in_guest) {
    tgkill(getpid(), thread_, SIGRTMIN);
  } else if (place == Place::asleep) {
    wake_sleepers(rung_);
  }
}

Alarm::Alarm(Doorbell& doorbell, TickScale scale) : doorbell_(doorbell), scale_(scale) {
  doorbell.thread_ = gettid();
  receive_signal(SIGRTMIN, &on_signal);
  prctl(PR_SET_TIMERSLACK, 1);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMIN;
  event._sigev_un._tid = doorbell.thread_;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
    throw_host_error("create a pCPU's timer");
  }
}

Alarm::~Alarm() { timer_delete(timer_); }

GuestEntry Alarm::run(Vcpu& vcpu, Instant until) {
  vcpu.state().immediate_exit = 0;
  running.store(&vcpu.state(), std::memory_order_release);
  doorbell_.place_.store(Doorbell::Place::in_guest);
  set_timer(until);
  GuestEntry end = GuestEntry::never_entered;
  if (doorbell_.rung_.load() == 0) {
    end = vcpu.run() ? GuestEntry::exited : GuestEntry::interrupted;
  }
  doorbell_.place_.store(Doorbell::Place::awake, std::memory_order_relaxed);
  running.store(nullptr, std::memory_order_relaxed);
  return end;
}

void Alarm::idle(Instant until, Instant poll_until, Instant poll_from) {
  set_timer(never);
  for (Instant time = now(); time < until && doorbell_.rung_.load() == 0; time = now()) {
    if (time < poll_until || time >= poll_from) {
      cpu_relax();
      continue;
    }
    doorbell_.place_.store(Doorbell::Place::asleep);
    sleep_while(doorbell_.rung_, 0, std::min<Nanos>(poll_from - time, 1h));
    doorbell_.place_.store(Doorbell::Place::awake, std::memory_order_relaxed);
  }
}

Instant Alarm::now() const { return scale_.instant_of(host_ticks()); }

void Alarm::set_timer(Instant due) {
  // The timer's clock is not the TSC, so it can fire a little early and be needed again.
  if (timer_fired.load(std::memory_order_relaxed)) {
    timer_fired.store(false, std::memory_order_relaxed);
    timer_due_ = never;
  }
  if (std::exchange(timer_due_, due) != due) {
    const itimerspec setting{.it_value =
                                 to_timespec(due == never ? 0ns : std::max(due - now(), 1ns))};
    timer_settime(timer_, 0, &setting, nullptr);
  }
}

}  // namespace pvlab::kvm
