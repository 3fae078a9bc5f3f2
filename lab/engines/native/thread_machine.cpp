#include "thread_machine.hpp"

#include <unistd.h>

namespace pvlab::native {
namespace {

struct Thread {
  ProcessLink* link;
  pid_t id;
  pvlab_mailbox* mailbox;
  void (*handler)();
  u32 device_actions;
  // Negative while asleep, by the time at which that began: one word, so never read half changed.
  i64 slept_ns;
};

using M = ThreadMachine;

Thread& own_thread() { return M::per_cpu<Thread>(M::cpu()); }

void on_ipi(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {
  const Thread& thread = own_thread();
  if (thread.mailbox != nullptr) {
    abi::raise_interrupt<M>(*thread.mailbox);
    if (M::load(thread.mailbox->masked, Order::relaxed) == 0) {
      thread.handler();
    }
  }
}

// Not a real-time signal: these merge, as interrupts do.
constexpr int ipi_signal = SIGUSR1;

void sleep_for(Nanos time) {
  i64& slept = own_thread().slept_ns;
  const timespec length = to_timespec(time);
  M::fetch_add(slept, -read_clock(CLOCK_MONOTONIC).count(), Order::relaxed);
  nanosleep(&length, nullptr);
  M::fetch_add(slept, read_clock(CLOCK_MONOTONIC).count(), Order::relaxed);
}

}  // namespace

void ThreadMachine::attach(CpuId cpu, ProcessLink& link) {
  become(cpu);
  own_thread().link = &link;
  own_thread().id = gettid();
  receive_signal(ipi_signal, &on_ipi);
}

Nanos ThreadMachine::time_asleep(CpuId cpu) {
  const Nanos slept{load(per_cpu<Thread>(cpu).slept_ns, Order::relaxed)};
  return slept < 0ns ? slept + read_clock(CLOCK_MONOTONIC) : slept;
}

i64 ThreadMachine::call(pvlab_call_number call, u64 arg0, u64 arg1, u64 /*arg2*/) {
  if (call == PVLAB_CALL_SET_IPI_HANDLER) {
    own_thread().handler = pointer<void()>(arg1);
    own_thread().mailbox = arg0 == 0 ? nullptr : pointer<pvlab_mailbox>(arg0 - 1);
  } else if (call == PVLAB_CALL_SLEEP) {
    sleep_for(Nanos{arg0});
  } else {
    return PVLAB_ERROR_NO_SUCH_CALL;
  }
  return 0;
}

void ThreadMachine::out(pvlab_port port, u32 value) {
  if (port == PVLAB_PORT_IPI_SEND) {
    auto& target = per_cpu<Thread>(CpuId{value >> 16U});
    fetch_or(target.device_actions, 1U << value % 32, Order::seq_cst);
    tgkill(getpid(), target.id, ipi_signal);
  } else if (port == PVLAB_PORT_IPI_CLEAR) {
    fetch_and(own_thread().device_actions, ~value, Order::seq_cst);
  } else if (port == PVLAB_PORT_PROBE && value == probe_ready) {
    ProcessLink& link = *own_thread().link;
    if (++link.ready == vm_state().boot->vcpu_count) {
      wake_sleepers(link.ready);
    }
    link.wait_for(running);
  }
}

u32 ThreadMachine::in(pvlab_port /*the only one is the IPI status*/) {
  return load(own_thread().device_actions, Order::seq_cst);
}

}  // namespace pvlab::native
