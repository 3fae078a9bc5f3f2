// Random IPIs and kicks between racing vCPUs. Each sender waits for a kick from every handler that
// it asked for, so one lost IPI or kick brings the whole VM to a standstill.
#pragma once

#include "harness.hpp"

namespace pvlab::guest::selftest {

class Stress {
 public:
  static void run() {
    Ipi<M>::on(IpiAction{1}, &answer<1>);
    Ipi<M>::on(IpiAction{2}, &answer<2>);
    barrier();
    for (u64 round = 1; round <= stress_rounds; ++round) {
      dawdle();
      ask_some();
      if (round % 16 == 0) {
        // An IPI could make up for a lost kick, and none is in flight between these two.
        barrier();
        barrier();
      }
    }
    barrier();
    expect_equal(answered.get(), asked.get(), "requests answered");
  }

 private:
  // By sender: the action that it has asked of this vCPU, or 0.
  struct Requests {
    std::array<u8, M::max_cpus> from;
  };

  static u8& request(u32 sender, CpuId target) { return M::per_cpu<Requests>(target).from[sender]; }

  static void wait_while(const u8& byte, u8 value) {
    while (M::load(byte, Order::seq_cst) == value) {
      P::wait(byte, value);
    }
  }

  template <u8 Action>
  static void answer() {
    for (u32 sender = 0; sender < P::cpu_count(); ++sender) {
      if (M::load(request(sender, M::cpu()), Order::seq_cst) == Action) {
        answered.add();
        M::store(request(sender, M::cpu()), 0, Order::seq_cst);
        P::kick(CpuId{sender});
      }
    }
  }

  static void ask_some() {
    const auto action = static_cast<u8>(1 + P::random() % 2);
    Targets targets;
    for (u32 cpu = 0; cpu < P::cpu_count(); ++cpu) {
      if (P::random() % 3 == 0) {
        targets.add(CpuId{cpu});
        asked.add();
        M::store(request(self(), CpuId{cpu}), action, Order::seq_cst);
      }
    }
    Ipi<M>::send(targets, IpiAction{action});
    targets.for_each([&](CpuId target) { wait_while(request(self(), target), action); });
  }

  // Lets IPIs find this vCPU running, queued or halted, and masked or not.
  static void dawdle() {
    const bool masks = P::random() % 2 == 0;
    const bool was_masked = masks && P::mask_interrupts();
    M::work(P::random() % 20'000);
    const u64 choice = P::random() % 8;
    if (choice == 0) {
      P::yield_to(CpuId{static_cast<u32>(P::random() % P::cpu_count())});
    } else if (choice == 1) {
      M::call(PVLAB_CALL_SLEEP, P::random() % 100'000);
    }
    if (masks) {
      P::restore_interrupts(was_masked);
    }
  }

  static void barrier() {
    const u8 current = M::load(generation, Order::seq_cst);
    if (arrivals.add() % P::cpu_count() != 0) {
      wait_while(generation, current);
      return;
    }
    M::store(generation, static_cast<u8>(current + 1), Order::seq_cst);
    for (u32 cpu = 0; cpu < P::cpu_count(); ++cpu) {
      if (cpu != self()) {
        P::kick(CpuId{cpu});
      }
    }
  }

  static inline Counter asked;
  static inline Counter answered;
  static inline Counter arrivals;
  static inline u8 generation;
};

}  // namespace pvlab::guest::selftest
