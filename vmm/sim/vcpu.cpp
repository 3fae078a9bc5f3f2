// A simulated vCPU's life, its time and its exits.
#include "vcpu.hpp"

#include <fmt/core.h>

namespace pvlab::sim {
namespace {

// The stack is part of the VM's memory, so that words on it have cache lines too.
struct BorrowedStack {
  void deallocate(boost::context::stack_context& /*stack*/) {}
};

boost::context::preallocated top_of(std::span<std::byte> stack) {
  boost::context::stack_context context;
  context.size = stack.size();
  context.sp = stack.data() + stack.size();
  return {context.sp, context.size, context};
}

}  // namespace

Vcpu::Vcpu(Host& host, VcpuId vcpu, Arena& arena, std::span<std::byte> stack, guest::Entry entry,
           const pvlab_boot_info& boot)
    : Processor(arena, host.hypervisor().settings().shape.cpu_of(vcpu)),
      host_(host),
      profile_(host.profile()),
      vcpu_(vcpu),
      other_side_(
          std::allocator_arg, top_of(stack), BorrowedStack{},
          [this, entry, &boot](boost::context::fiber&& caller) {
            host_side_ = std::move(caller);
            try {
              entry(boot);
            } catch (const std::exception& error) {
              exit([&](Instant now) { host_.hypervisor().crash(vcpu_, error.what(), now); });
            }
            out(PVLAB_PORT_VCPU_DONE, 0);
            return std::move(host_side_);
          }) {
  vm_state = &arena.per_vm<guest::VmState>();
  host.add(*this);
}

void Vcpu::enter(Pcpu& pcpu, SimTime time, bool interrupted) {
  pcpu_ = &pcpu;
  seat_ = pcpu.seat;
  time_ = time;
  owes_interrupt_ = interrupted;
}

Ticks Vcpu::read_clock() {
  time_ += profile_.core.clock_read;
  if (time_ >= pcpu_->attention || time_ - in_step_at_ > work_lookahead) {
    catch_up();
  }
  // A loop that only reads the clock must still get somewhere.
  time_ += SimTime{profile_.core.clock_read == SimTime{0} ? 1 : 0};
  return {static_cast<u64>(time_.count())};
}

void Vcpu::work(u64 nanoseconds) {
  const SimTime length = Nanos{std::min<u64>(nanoseconds, Nanos{24h}.count())};
  const u32 slowdown = host_.shares_core(*pcpu_) ? profile_.core.smt_slowdown_percent : 0;
  spend(length + length * slowdown / 100);
}

void Vcpu::pause(u64 count) {
  spend(profile_.core.pause * static_cast<i64>(std::min<u64>(count, u64{1} << 32U)));
}

void Vcpu::spend(SimTime length) {
  while (time_ + length >= pcpu_->attention || time_ + length - in_step_at_ > work_lookahead) {
    const SimTime start = time_;
    time_ = in_step_at_ = park_until(start + length);
    length -= time_ - start;
    catch_up();
    if (length <= SimTime{0}) {
      return;
    }
  }
  time_ += length;
}

SimTime Vcpu::park_until(SimTime time) {
  if (!host_.is_next(*pcpu_, std::max(time_, std::min(time, pcpu_->attention)))) {
    is_parked_ = true;
    switch_to_host();
    is_parked_ = false;
  }
  return host_.now();
}

i64 Vcpu::call(u64 number, std::array<u64, 3> arguments) {
  i64 result = 0;
  exit([&](Instant now) { result = host_.hypervisor().call(vcpu_, number, arguments, now); });
  return result;
}

void Vcpu::out(u16 port, u32 value) {
  exit([&](Instant now) {
    if (!host_.hypervisor().write_port(vcpu_, port, value, now)) {
      host_.hypervisor().crash(vcpu_, fmt::format("a write to port {:#x}", port), now);
    }
  });
}

u32 Vcpu::in(u16 port) {
  u32 value = 0;
  exit([&](Instant now) { value = host_.hypervisor().read_port(vcpu_, port, now).value_or(0); });
  return value;
}

void Vcpu::take_forced_exit() {
  exit([&](Instant now) {
    host_.hypervisor().count_exit(
        vcpu_, time_ >= pcpu_->until ? ExitReason::timer : ExitReason::interrupt, now);
  });
}

template <class Handler>
void Vcpu::exit(Handler handle) {
  time_ = std::max(time_, stores_done_at_) + profile_.hypervisor.exit / 2;
  wait_for_turn();
  if (const Instant now = instant_at(time_); !host_.hypervisor().is_over(now)) {
    handle(now);
  }
  return_from_exit();
}

void Vcpu::return_from_exit() {
  host_.dispatch(*pcpu_);
  switch_to_host();
  in_step_at_ = time_;
  // However short its slice, a vCPU gets one step done.
  pcpu_->attention = std::max(pcpu_->attention, time_ + access_lookahead);
  if (std::exchange(owes_interrupt_, false)) {
    interrupt_handler();
  }
}

}  // namespace pvlab::sim
