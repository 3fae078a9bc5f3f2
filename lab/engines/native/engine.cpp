#include "engine.hpp"

#include <fmt/core.h>

#include <deque>

#include "lab/engines/lost_time.hpp"
#include "lab/experiment/measure/diagnosis.hpp"
#include "lab/experiment/measure/recording.hpp"
#include "lab/experiment/measure/setup.hpp"
#include "lab/experiment/stalls/review.hpp"
#include "vm_process.hpp"

namespace pvlab::native {
namespace {

TimeSplit split(Nanos elapsed, const ThreadTimes& times) {
  const Nanos run = std::clamp(times.on_cpu, 0ns, elapsed);
  const Nanos halt = std::clamp(times.asleep, 0ns, elapsed - run);
  return {.run = run, .steal = elapsed - run - halt, .halt = halt};
}

class NativeRun {
 public:
  NativeRun(const Config& config, const RunHooks& hooks)
      : config_(config),
        hooks_(hooks),
        recording_{.shape = config.shape,
                   .scale = {host_ticks(), host_tick_hertz()},
                   .sees_preemption = false,
                   .injections = IdVector<VmId, InjectionCounts>(config.shape.vms),
                   .preempted = IdVector<VcpuId, SampledSteal>(config.shape.total_vcpus())} {
    for (const VmId vm : IdRange<VmId>(config.shape.vms)) {
      recording_.experiments.push_back(vms_.emplace_back(config, vm).experiment());
    }
  }

  RunResult run() {
    if (wait_for_boot()) {
      run_window();
      wind_down();
    }
    std::optional<std::string> killer;
    for (const VmProcess& vm : vms_) {
      vm.enter(stopping);
    }
    for (VmProcess& vm : vms_) {
      if (std::optional<std::string> cause = vm.finish()) {
        killer = std::move(cause);
      }
      for (u32 cpu = 0; cpu < config_.shape.vcpus_per_vm; ++cpu) {
        recording_.accounts.push_back({split(recording_.window.length(), vm.link().times.at(cpu))});
      }
    }

    RunResult result = measure(config_, recording_);
    review(result, recording_, nullptr);
    result.noise = noise(result);
    if (killer) {
      result.status = RunStatus::crash;
      result.settling.reset();
      result.failure =
          fmt::format("the threads were ended by {}. --engine kvm shows where", *killer);
    } else if (stop_reason_ == StopReason::boot_timed_out) {
      result.status = RunStatus::hang;
      result.failure = "the threads did not all start in time. Raise --timeout if they need longer";
    } else if (stop_reason_ == StopReason::interrupted && result.status == RunStatus::ok) {
      result.status = RunStatus::interrupted;
    }
    return result;
  }

 private:
  [[nodiscard]] Instant now() const { return recording_.scale.instant_of(host_ticks()); }

  bool may_go_on() {
    if (hooks_.should_stop && hooks_.should_stop(now().time_since_epoch())) {
      stop_reason_ = StopReason::interrupted;
    }
    return stop_reason_ == StopReason::ran_its_course &&
           std::none_of(vms_.begin(), vms_.end(), [](VmProcess& vm) { return vm.has_ended(); });
  }

  bool wait_for_boot() {
    for (const VmProcess& vm : vms_) {
      for (u32 ready = 0; (ready = vm.link().ready) < config_.shape.vcpus_per_vm;) {
        if (now() > Instant{config_.timeout}) {
          stop_reason_ = StopReason::boot_timed_out;
        }
        if (!may_go_on()) {
          return false;
        }
        sleep_while(vm.link().ready, ready, 10ms);
      }
    }
    return true;
  }

  void run_window() {
    Interval& window = recording_.window;
    recording_.warm_up_start = now();
    window.start = recording_.warm_up_start + config_.warm_up;
    window.end = window.start + config_.duration;
    const Window seen =
        guest_window(recording_.warm_up_start, window, recording_.scale, sample_count(config_));
    recording_.grid = seen.grid;
    for (const VmProcess& vm : vms_) {
      vm.experiment().block().window = seen;
      vm.enter(arming);
    }
    wait_until(window.start);
    const CpuWatch watch(config_.cpus);
    wait_until(window.end);
    cpu_span_ = watch.read();
    // The threads count on until they are killed, unless the window closes for them too.
    window.end = std::clamp(now(), window.start, window.end);
    for (const VmProcess& vm : vms_) {
      HardwareAtomics::store(vm.experiment().block().window.end.count, recording_.end().count,
                             Order::relaxed);
    }
  }

  void wind_down() {
    if (!may_go_on()) {
      return;
    }
    for (const VmProcess& vm : vms_) {
      vm.enter(winding_down);
    }
    const Instant deadline = now() + config_.timeout;
    for (const VmProcess& vm : vms_) {
      const std::atomic<u32>& ending = vm.link().ending;
      const bool has_lock = vm.experiment().lock_count() != 0;
      while (has_lock && ending == 0 && now() < deadline && may_go_on()) {
        sleep_while(ending, 0, 100ms);
      }
      recording_.endings.push_back(!has_lock     ? Ending::not_watched
                                   : ending == 0 ? Ending::timed_out
                                                 : static_cast<Ending>(ending.load()));
    }
  }

  void wait_until(Instant time) {
    while (now() < time && may_go_on()) {
      sleep_while(vms_.front().link().ending, 0, std::min<Nanos>(100ms, time - now()));
    }
  }

  [[nodiscard]] HostNoise noise(const RunResult& result) const {
    const u32 count = config_.shape.total_vcpus();
    OwnThreads threads{.count = count,
                       .vcpus = count,
                       .may_share_cpus = config_.is_overcommitted(),
                       .length = result.elapsed};
    for (const VcpuResult& vcpu : result.vcpus) {
      threads.on_cpu += vcpu.times.run;
      threads.kept_waiting += vcpu.times.steal;
    }
    return {.lost_share = lost_share(cpu_span_, threads)};
  }

  const Config& config_;
  const RunHooks& hooks_;
  Recording recording_;
  std::deque<VmProcess> vms_;
  CpuSpan cpu_span_;
  StopReason stop_reason_ = StopReason::ran_its_course;
};

}  // namespace

RunResult run(const Config& config, const RunHooks& hooks) {
  return NativeRun(config, hooks).run();
}

}  // namespace pvlab::native
