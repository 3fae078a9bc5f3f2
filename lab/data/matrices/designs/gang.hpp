// `steady`, but on a crowded host the CPUs that move between locks sleep together, for a fixed part
// of every period. A neighbour then has the host to itself for that part, with none of its own
// holders preempted. The price is that this VM's locks stand idle meanwhile.
#pragma once

#include "locks/steady.hpp"

namespace pvlab {

template <Platform P>
class Gang {
 public:
  static constexpr LockInfo info{"gang", "steady, with waiters that all sleep at the same time",
                                 QueueHead::always};

  struct Settings {
    u64 awake_ns = 2'500'000;
    u64 asleep_ns = 2'500'000;

    static constexpr auto parameters() {
      using Setting = Parameter<Settings>;
      constexpr u64 second = 1'000'000'000;
      return std::array{
          Setting::time("awake", &Settings::awake_ns, 1000, second, "in each period"),
          Setting::time("asleep", &Settings::asleep_ns, 1000, second, "in each period")};
    }
  };

  // VMs that run this lock should not all sleep at once.
  static void boot() { P::write(vm().phase, P::random() >> 32U); }

  void lock() {
    // Elsewhere the try would only get in the way of steady's queue.
    if (steady::Surplus<P>::is_host_crowded()) [[unlikely]] {
      if (inner_.try_lock()) {
        return;
      }
      sleep_with_the_others();
    }
    inner_.lock();
  }
  bool try_lock() { return inner_.try_lock(); }
  void unlock() { inner_.unlock(); }

 private:
  static constexpr u64 microsecond = 1000;

  struct Vm {
    u64 phase;
  };
  struct History {
    u64 lock;
  };

  static Vm& vm() { return P::template per_vm<Vm>(); }

  [[gnu::noinline]] void sleep_with_the_others() {
    u64& last_lock = P::template per_cpu<History>(P::cpu()).lock;
    const bool has_moved = P::read(last_lock) != P::address_of(this);
    P::write(last_lock, P::address_of(this));
    if (!has_moved || P::in_interrupt() || P::interrupts_masked()) {
      return;
    }
    const Settings& settings = P::template per_vm<Settings>();
    const u64 now_ns = P::now().count / P::ticks_from_ns(microsecond).count * microsecond;
    const u64 period_ns = settings.awake_ns + settings.asleep_ns;
    const u64 into_period = (now_ns + P::read(vm().phase)) % period_ns;
    if (into_period >= settings.awake_ns) {
      P::sleep(period_ns - into_period);
    }
  }

  Steady<P> inner_;
};

}  // namespace pvlab
