// vCPU 0 sends IPIs and times each round, from the first send to the last answer.
#pragma once

#include "workload.hpp"

namespace pvlab::guest {

// For a handler: counts an IPI that arrived in the measured window.
template <class P>
void count_received_ipi() {
  if (P::vm_state().experiment->window.contains(P::now())) {
    ++P::cpu_state().track->ipis_received;
  }
}

struct IpiRounds {
  static constexpr WorkloadInfo info{"ipi", "vCPU 0 sends IPIs and waits for the answers",
                                     Subject::ipi, 2};

  struct Settings {
    enum : u64 { ping_pong, multicast };
    enum : u64 { halt, spin };

    u64 pattern = multicast;
    u64 targets = 0;
    u64 receivers = halt;

    static constexpr auto parameters() {
      using P = Parameter<Settings>;
      return std::array{
          P::choice("pattern", &Settings::pattern, "ping-pong|multicast",
                    "an IPI to vCPU 1 and one back, or a function called on all targets"),
          P::count("targets", &Settings::targets, 0, 1023,
                   "at most so many for a multicast; 0 for all other vCPUs"),
          P::choice("receivers", &Settings::receivers, "halt|spin", "what they do between IPIs")};
    }
  };

  template <Platform P>
  static void set_up() {
    Ipi<typename P::Machine>::on(ping, [] {
      count_received_ipi<P>();
      send_to<P>(CpuId{0}, pong);
    });
    Ipi<typename P::Machine>::on(pong, [] {
      count_received_ipi<P>();
      P::store(P::template per_vm<Answer>().arrived, 1, Order::relaxed);
    });
  }

  template <Platform P>
  [[noreturn]] static void run() {
    const Settings settings = P::template per_vm<Settings>();
    Meter<P> meter(Context::task);
    meter.get_ready();
    if (P::cpu() == CpuId{0}) {
      send_rounds<P>(settings, meter);
    }
    for (;;) {
      if (settings.receivers == Settings::spin) {
        P::work(meter.plan().work_per_ms);
      } else {
        P::call(PVLAB_CALL_SLEEP, ~u64{0});
      }
    }
  }

 private:
  static constexpr IpiAction ping = IpiAction::first_free;
  static constexpr IpiAction pong{static_cast<u32>(ping) + 1};

  struct Answer {
    u32 arrived;
  };

  template <class P>
  static void send_to(CpuId target, IpiAction action) {
    using Driver = Ipi<typename P::Machine>;
    Driver::send(typename Driver::Targets(target), action);
  }

  template <class P>
  [[noreturn]] static void send_rounds(const Settings& settings, Meter<P>& meter) {
    typename Ipi<typename P::Machine>::Targets targets;
    u32 count = 0;
    while (count + 1 < P::cpu_count() && (settings.targets == 0 || count < settings.targets)) {
      targets.add(CpuId{++count});
    }
    u32& arrived = P::template per_vm<Answer>().arrived;
    for (;;) {
      P::work(meter.plan().think_work);
      const Ticks start = P::now();
      if (settings.pattern == Settings::ping_pong) {
        P::store(arrived, 0, Order::relaxed);
        send_to<P>(CpuId{1}, ping);
        await<P>(arrived, Order::relaxed, is_set);
      } else {
        RemoteCall<typename P::Machine>::on(
            targets, [](u64) { count_received_ipi<P>(); }, 0, Completion::wait);
      }
      const Ticks end = P::now();
      meter.count_progress(end, 1);
      if (meter.window().contains(end)) {
        meter.record_wait(end - start);
        ++meter.track().ipi_rounds;
        meter.track().ipis_sent += settings.pattern == Settings::ping_pong ? 2 : count;
      }
    }
  }
};

}  // namespace pvlab::guest
