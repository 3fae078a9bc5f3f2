// A scheduler on a fake engine, with a record of everything that it did.
#pragma once

#include "fake_engine.hpp"

namespace pvlab::test {

class ScheduledHost : Scheduler::Observer {
 public:
  struct Spell {
    VcpuState state;
    Interval time;
  };

  explicit ScheduledHost(const SchedulerSettings& settings)
      : spells(settings.homes.size()),
        scheduler(settings, *this),
        engine(scheduler, settings.pcpu_nodes.size()) {}

  [[nodiscard]] Instant now() const { return engine.now(); }
  [[nodiscard]] VcpuId running_on(u32 pcpu) const { return engine.on(pcpu).vcpu.value(); }

  [[nodiscard]] Nanos time_in(VcpuState state, VcpuId vcpu, Instant from = {}) const {
    const Interval window{from, now()};
    Nanos total =
        scheduler.state(vcpu) == state ? window.overlap({scheduler.state_since(vcpu), now()}) : 0ns;
    for (const Spell& spell : spells[vcpu]) {
      total += spell.state == state ? window.overlap(spell.time) : 0ns;
    }
    return total;
  }

  [[nodiscard]] double run_ms(VcpuId vcpu, Instant from = {}) const {
    return 1000 * in_seconds(time_in(VcpuState::running, vcpu, from));
  }

  void halt(VcpuId vcpu, Instant until = never) {
    engine.run_until_running(vcpu);
    engine.exit(vcpu, [&] { scheduler.halt(vcpu, now(), until); });
  }

  void wake(VcpuId vcpu) {
    scheduler.wake(vcpu, now());
    engine.deliver_pokes();
  }

  void suspend(VcpuId vcpu, Nanos length) {
    const auto suspend = [&] { scheduler.suspend(vcpu, now(), now() + length); };
    if (engine.place_of(vcpu)) {
      engine.exit(vcpu, suspend);
    } else {
      suspend();
      engine.deliver_pokes();
    }
  }

  bool yield_to(VcpuId vcpu, VcpuId target) {
    bool yielded = false;
    engine.exit(vcpu, [&] { yielded = scheduler.yield_to(vcpu, target, now()); });
    return yielded;
  }

  IdVector<VcpuId, std::vector<Spell>> spells;
  Scheduler scheduler;
  FakeEngine<Scheduler> engine;

 private:
  void state_changed(VcpuId vcpu, VcpuState from, Interval spent, VcpuState /*to*/) override {
    spells[vcpu].push_back({from, spent});
  }
};

}  // namespace pvlab::test
