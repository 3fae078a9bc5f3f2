// A guest on the C++ runtime. Every vCPU counts under one of pvlab's locks; vCPU 0 then has each of
// the others report from its IPI handler. The runtime falls back if a feature is hidden.
//
//     pvlab run counter.elf --vcpus 4 --pcpus 2 --hide ipi
#include "guest/runtime/bare_machine.hpp"
#include "guest/runtime/console.hpp"
#include "locks/tas.hpp"

using namespace pvlab;
using namespace pvlab::guest;

namespace {

using P = BarePlatform;

constexpr u64 increments = 100'000;

constinit Tas<P> lock;
u64 counter = 0;
u32 finished = 0;

void report(u64 /*argument*/) {
  print("vCPU ", number(P::cpu()), ": ", StealTime<BareMachine>::read_ns(P::cpu()) / 1000,
        " us stolen\n");
}

}  // namespace

void guest_main(const pvlab_boot_info& boot) {
  Lifecycle<BareMachine>::boot(boot, [] {});
  for (u64 i = 0; i < increments; ++i) {
    lock.lock();
    ++counter;
    lock.unlock();
  }
  P::fetch_add(finished, 1, Order::release);
  if (P::cpu() != CpuId{0}) {
    // A vCPU that has returned takes no IPIs.
    for (;;) {
      P::call(PVLAB_CALL_SLEEP, 1'000'000'000);
    }
  }

  await<P>(finished, Order::acquire, [](u32 count) { return count == P::cpu_count(); });
  print("counted to ", counter, "\n");
  report(0);
  for (u32 cpu = 1; cpu < P::cpu_count(); ++cpu) {
    RemoteCall<BareMachine>::on(Ipi<BareMachine>::Targets(CpuId{cpu}), report, 0, Completion::wait);
  }
  pvlab_exit(counter == increments * P::cpu_count() ? 0 : 1);
}
