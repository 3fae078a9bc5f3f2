// Lateness runs from the time at which a slice is due to end until KVM_RUN has returned.
#include <sys/prctl.h>

#include <atomic>
#include <csignal>

#include "tests/bench/harness/bare_vm.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/pinned.hpp"
#include "vmm/support/threads.hpp"

namespace pvlab::bench::slice_group {
namespace {

constexpr std::size_t rounds = 11;
constexpr Nanos slice = 1ms;
constexpr i64 slices_per_round = 600;

struct Lateness {
  double p50_us;
  double p99_us;
};

double in_microseconds(Nanos time) { return 1e6 * in_seconds(time); }

Lateness of_pvlab() {
  Config config = image_config("spin", 4);
  config.slice = slice;
  config.timeout = slices_per_round * slice;
  const RunResult result = run_expecting(RunStatus::hang, config);
  const SliceLateness lateness = result.noise.value().slice_lateness.value();
  return {in_microseconds(lateness.p50), in_microseconds(lateness.p99)};
}

// A signal for the thread that made it, which ends that thread's KVM_RUN.
class BareTimer {
 public:
  explicit BareTimer(kvm_run& state) {
    running = &state;
    const int signal = SIGRTMIN + 1;
    receive_signal(signal, [](int, siginfo_t*, void*) { running.load()->immediate_exit = 1; });
    prctl(PR_SET_TIMERSLACK, 1);
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = signal;
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
      throw_host_error("create a timer");
    }
  }
  BareTimer(const BareTimer&) = delete;
  BareTimer& operator=(const BareTimer&) = delete;
  ~BareTimer() { timer_delete(timer_); }

  void fire_at(Nanos due) {
    running.load()->immediate_exit = 0;
    const itimerspec setting{.it_value = to_timespec(due)};
    timer_settime(timer_, TIMER_ABSTIME, &setting, nullptr);
  }

 private:
  static inline std::atomic<kvm_run*> running;
  timer_t timer_{};
};

Lateness of_bare_timer(const Config& config) {
  BareVm vm(config);
  BareTimer timer(vm.vcpu().state());
  Samples lateness;
  for (i64 count = 0; count < slices_per_round; ++count) {
    const Nanos due = read_clock(CLOCK_MONOTONIC) + slice;
    timer.fire_at(due);
    const bool exited = BareVm::run(vm.vcpu()).has_value();
    const Nanos late = read_clock(CLOCK_MONOTONIC) - due;
    if (exited || late < 0ns) {
      throw std::runtime_error("something other than the timer stopped the spinning guest");
    }
    lateness.push_back(in_microseconds(late));
  }
  return {median(lateness), quantile(lateness, 0.99)};
}

Comparisons measure() {
  const Config config = image_config("spin", 1);
  const auto bare = [&] { return of_bare_timer(config); };
  const auto results =
      interleave<Lateness>(rounds, {of_pvlab, [&] { return run_pinned(config.cpus, bare); }});
  const auto compare = [&](const char* name, double Lateness::*figure,
                           std::optional<Target> target) {
    return Comparison{name,
                      "us",
                      samples_of(results[0], figure),
                      "bare timer signal",
                      samples_of(results[1], figure),
                      target};
  };
  return {compare("slice lateness, median", &Lateness::p50_us, std::nullopt),
          compare("slice lateness, p99", &Lateness::p99_us, at_most(1.5))};
}

const Registration registration("slice", "A slice's lateness against a bare timer signal's",
                                measure);

}  // namespace
}  // namespace pvlab::bench::slice_group
