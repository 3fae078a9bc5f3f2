// Workloads without a lock, for looking at steal time. They also keep the guest's own view of it.
#pragma once

#include "workload.hpp"

namespace pvlab::guest {

template <u64 DefaultDuty>
struct DutyCycle {
  struct Settings {
    u64 duty = DefaultDuty;
    u64 period = 10'000'000;
    u64 gap = 5000;  // shorter than any exit and entry, longer than a cache miss

    static constexpr auto parameters() {
      using P = Parameter<Settings>;
      return std::array{
          P::count("duty", &Settings::duty, 0, 100, "percent of each period spent working"),
          P::time("period", &Settings::period, 100'000, 10'000'000'000, "one work and sleep"),
          P::time("gap", &Settings::gap, 2000, 10'000'000'000,
                  "the shortest leap of the clock that counts as lost time")};
    }
  };

  template <Platform P>
  [[noreturn]] static void run() {
    const Settings settings = P::template per_vm<Settings>();
    const u64 busy_ns = settings.period * settings.duty / 100;
    Meter<P> meter(Context::task);
    meter.get_ready();
    Watcher<P> watcher(meter, P::ticks_from_ns(settings.gap));
    for (;;) {
      watcher.resume();
      for (u64 done = 0; done < busy_ns; done += step_ns) {
        P::work(meter.plan().work_per_ms * step_ns / 1'000'000);
        watcher.look();
      }
      if (settings.duty != 100) {
        watcher.pause();
        P::call(PVLAB_CALL_SLEEP, settings.period - busy_ns);
      }
    }
  }

 private:
  static constexpr u64 step_ns = 1000;

  template <class P>
  class Watcher {
   public:
    Watcher(const Meter<P>& meter, Ticks shortest_gap)
        : window_(meter.window()), view_(meter.track().steal), shortest_gap_(shortest_gap) {
      pause();
    }

    void pause() { view_.last_reading = Ticks::never(); }

    void resume() {
      if (view_.last_reading == Ticks::never()) {
        view_.last_reading = P::now();
        look();
      }
    }

    void look() {
      const u64 steal = StealTime<typename P::Machine>::read_ns(P::cpu());
      const Ticks now = P::now();
      const Ticks before = view_.last_reading;
      if (now - before > shortest_gap_) {
        const Ticks start = before > window_.start ? before : window_.start;
        const Ticks end = now < window_.end ? now : window_.end;
        view_.gaps = view_.gaps + (end > start ? end - start : Ticks{});
      } else if (window_.contains(now)) {
        // No gap, so the record and the clock were read together.
        if (first_reading_ == Ticks::never()) {
          first_reading_ = now;
          first_steal_ = steal;
        }
        view_.record_ns = steal - first_steal_;
        view_.record_span = now - first_reading_;
      }
      view_.last_reading = now;
    }

   private:
    const Window& window_;
    StealView& view_;
    Ticks shortest_gap_;
    Ticks first_reading_ = Ticks::never();
    u64 first_steal_ = 0;
  };
};

struct Busy : DutyCycle<100> {
  static constexpr WorkloadInfo info{"busy", "work, and watch the clock for gaps", Subject::steal};
};

struct Idle : DutyCycle<0> {
  static constexpr WorkloadInfo info{"idle", "sleep, waking once a period", Subject::steal};
};

}  // namespace pvlab::guest
