// A pCPU's thread: dispatch, run the guest, handle its exit.
#include <sched.h>

#include <algorithm>
#include <cstring>

#include "vmm.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::kvm {
namespace {

// A sleep can end most of a millisecond late, so the last of a timed idle spell is spun.
constexpr Nanos sleep_lateness = 1ms;
// An IPI for a vCPU that is returning from a breakpoint is delivered this much later.
constexpr Nanos time_to_leave_trap = 100us;
// A guest that prints faster than its reader takes the text is held up, as by a real UART.
constexpr std::size_t longest_console_backlog = std::size_t{1} << 20U;

// It is held for well under a microsecond, and a sleep in the kernel would cost far more.
void lock_soon(std::unique_lock<std::mutex>& lock) {
  for (int attempt = 0; attempt < 256; ++attempt) {
    if (lock.try_lock()) {
      return;
    }
    cpu_relax();
  }
  lock.lock();
}

// Makes the guest call `handler`, with its red zone intact. False if its stack is not in RAM.
bool push_call(const Vcpu& vcpu, const GuestMemory& memory, GuestAddress handler) {
  kvm_regs registers = vcpu.registers();
  registers.rsp -= PVLAB_RED_ZONE_BYTES + sizeof registers.rip;
  const std::span<std::byte> slot = memory.bytes(GuestAddress{registers.rsp}, sizeof registers.rip);
  if (slot.empty()) {
    return false;
  }
  std::memcpy(slot.data(), &registers.rip, slot.size());
  registers.rip = number(handler);
  vcpu.set_registers(registers);
  return true;
}

}  // namespace

void Vmm::pcpu_thread(PcpuId id) {
  Pcpu& pcpu = pcpus_[number(id)];
  try {
    run_only_on(pcpu.affinity);
    const Nanos delay_before = counts_run_queue_delay_ ? own_run_queue_delay().value_or(0ns) : 0ns;
    pcpu_loop(id);
    if (counts_run_queue_delay_) {
      pcpu.use.run_queue_delay = own_run_queue_delay().value_or(delay_before) - delay_before;
      pcpu.use.on_cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    }
  } catch (...) {
    std::unique_lock lock(mutex_);
    thread_error_ = std::current_exception();
    hypervisor_->cut_short(now());
    ring_doorbells(lock, id);
  }
  wake_caller();
}

void Vmm::pcpu_loop(PcpuId id) {
  Pcpu& pcpu = pcpus_[number(id)];
  Alarm alarm(pcpu.doorbell, scale_);
  std::unique_lock lock(mutex_, std::defer_lock);
  for (std::optional<Exit> exit;;) {
    const Instant time = lock_for(pcpu, lock);
    if (exit && notes_[exit->vcpu].local_exits) {
      hypervisor_->add_exits(exit->vcpu, *std::exchange(notes_[exit->vcpu].local_exits, {}));
    }
    if (exit && !hypervisor_->is_over(time)) {
      handle(*exit, time);
    }
    const bool is_over = hypervisor_->is_over(time);
    alarm.forget_rings();
    Dispatch decision = is_over ? Dispatch{} : hypervisor_->dispatch(id, time);
    if (schedules_beneath()) {
      note_window(pcpu, decision, time);
    }
    if (decision.vcpu) {
      note_upcall(*decision.vcpu);
      notes_[*decision.vcpu].window = hypervisor_->window();
    }
    ring_doorbells(lock, id);

    exit.reset();
    if (is_over) {
      return;
    }
    if (console_backlog_.load(std::memory_order_relaxed) > longest_console_backlog) {
      std::this_thread::sleep_for(1ms);
    } else if (decision.vcpu) {
      exit = run_guest(alarm, *decision.vcpu, decision.until);
    } else if (schedules_beneath()) {
      // Spinning would take the CPU from another vCPU's thread.
      alarm.idle(decision.until, Instant{}, decision.until);
    } else {
      alarm.idle(decision.until, decision.poll_until, decision.until - sleep_lateness);
    }
  }
}

// Returns the time at which it got the mutex.
Instant Vmm::lock_for(Pcpu& pcpu, std::unique_lock<std::mutex>& lock) {
  Instant asked = never;
  if (!lock.try_lock()) {
    asked = now();
    lock_soon(lock);
  }
  const Instant time = now();
  const Interval window = hypervisor_->window();
  pcpu.use.mutex_wait += window.overlap({asked, time});
  pcpu.use.mutex_acquisitions += window.contains(time) ? 1 : 0;
  return time;
}

// A thread that Linux kept waiting has used no CPU time since, so a late reading is still exact.
void Vmm::note_window(Pcpu& pcpu, Dispatch& decision, Instant time) {
  const Interval window = hypervisor_->window();
  if (time < window.start) {
    decision.until = std::min(decision.until, window.start);
  } else if (!pcpu.cpu_time_at_start) {
    pthread_getcpuclockid(pthread_self(), &pcpu.cpu_clock);
    pcpu.cpu_time_at_start = read_clock(pcpu.cpu_clock);
  }
  if (time >= window.end && !pcpu.cpu_time_at_end) {
    pcpu.cpu_time_at_end = read_clock(pcpu.cpu_clock);
  }
}

void Vmm::note_upcall(VcpuId id) {
  VcpuNotes& notes = notes_[id];
  notes.mailbox = hypervisor_->mailbox(id);
  if (!notes.owed_upcall) {
    notes.owed_upcall = hypervisor_->take_upcall(id);
  }
  if (notes.owed_upcall) {
    // Next to a breakpoint KVM may have an exception queued, which new registers would lose.
    const u64 rip = vcpu_of(id).registers().rip;
    notes.may_be_in_trap = SystemArea::is_in_stub(GuestAddress{rip}) ||
                           hypervisor_->has_breakpoint(id, GuestAddress{rip}) ||
                           hypervisor_->has_breakpoint(id, GuestAddress{rip - 1});
  }
}

// Returns the first exit that needs the hypervisor.
Vmm::Exit Vmm::run_guest(Alarm& alarm, VcpuId id, Instant until) {
  for (;;) {
    if (const Exit exit = enter_guest(alarm, id, until); !handle_locally(exit, alarm)) {
      return exit;
    }
  }
}

Vmm::Exit Vmm::enter_guest(Alarm& alarm, VcpuId id, Instant until) {
  Vcpu& vcpu = vcpu_of(id);
  VcpuNotes& notes = notes_[id];
  if (std::exchange(notes.yields, false)) {
    sched_yield();
  }
  if (notes.owed_upcall && notes.may_be_in_trap) {
    until = std::min(until, now() + time_to_leave_trap);
  } else if (notes.owed_upcall) {
    if (vcpu.finish_instruction()) {
      return {id, GuestEntry::exited, until};
    }
    if (!push_call(vcpu, vm_of(id).memory(), *std::exchange(notes.owed_upcall, std::nullopt))) {
      return {id, GuestEntry::never_entered, until, true};
    }
  }
  return {id, alarm.run(vcpu, until), until};
}

// Unlocks first: a ring can be a system call, and whoever it wakes will want the lock.
void Vmm::ring_doorbells(std::unique_lock<std::mutex>& lock, std::optional<PcpuId> self) {
  static thread_local std::vector<PcpuId> pokes;
  pokes.swap(hypervisor_->pokes());
  lock.unlock();
  for (const PcpuId pcpu : pokes) {
    if (pcpu != self) {
      pcpus_[number(pcpu)].doorbell.ring();
    }
  }
  pokes.clear();
}

void Vmm::wake_caller() {
  ++news_;
  wake_sleepers(news_);
}

bool Vmm::schedules_beneath() const { return settings_.scheduler == SchedulerKind::host; }

void Vmm::steal_record_moved(VcpuId vcpu, std::optional<GuestAddress> record) {
  constexpr u32 steal_time_msr = 0x4b56'4d03;
  if (settings_.scheduler != SchedulerKind::host) {
    return;
  }
  const GuestAddress address = record.value_or(private_steal_record(settings_.shape.cpu_of(vcpu)));
  if (!vcpu_of(vcpu).set_msr(steal_time_msr, number(address) + 1)) {
    throw HostError("this host's KVM does not report steal time. Use --scheduler vmm.");
  }
}

}  // namespace pvlab::kvm
