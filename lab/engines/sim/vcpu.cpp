// A simulated vCPU's life, its time and its exits.
#include "vcpu.hpp"

#include <fmt/core.h>

namespace pvlab::sim {
namespace {

// Longer work looks again, up to `most_work_pieces` times, at whether it has the core to itself.
constexpr SimTime shortest_work_piece = 5us;
constexpr i64 most_work_pieces = 16;
// Nothing waits for a store: it takes one cycle to enter the store buffer, where a load takes
// these.
constexpr i64 cycles_per_hit = 4;

}  // namespace

Vcpu::Vcpu(Host& host, VcpuId vcpu, Arena& arena, std::span<std::byte> stack, guest::Entry entry,
           const pvlab_boot_info& boot)
    : Processor(arena, host.hypervisor().settings().shape.cpu_of(vcpu)),
      host_(host),
      profile_(host.profile()),
      vcpu_(vcpu),
      // Every step takes some time, so that no loop can stop the clock.
      hit_time_(std::max(profile_.cache.hit, SimTime{1})),
      store_time_(std::max(hit_time_ / cycles_per_hit, SimTime{1})),
      atomic_time_(std::max(profile_.core.atomic, hit_time_)),
      spin_time_(profile_.core.pause + hit_time_),
      fibre_(stack, &start),
      entry_(entry),
      boot_(boot) {
  vm_state = &arena.per_vm<guest::VmState>();
  host.add(*this);
}

void Vcpu::start() { static_cast<Vcpu*>(running_processor)->live(); }

void Vcpu::live() {
  in_step_at_ = time_;
  try {
    entry_(boot_);
  } catch (const std::exception& error) {
    // No exit here: fibres share the thread's record of the exceptions being handled.
    host_.hypervisor().crash(vcpu_, error.what(), instant_at(host_.now()));
  }
  spin_ = nullptr;
  for (;;) {
    out(PVLAB_PORT_VCPU_DONE, 0);
  }
}

void Vcpu::enter(Pcpu& pcpu, SimTime time, bool interrupted) {
  pcpu_ = &pcpu;
  seat_ = pcpu.seat;
  time_ = time;
  owes_interrupt_ = interrupted;
}

Ticks Vcpu::read_clock() {
  loads_in_a_row_ = 0;
  time_ += later(profile_.core.clock_read, SimTime{1});
  if (time_ >= pcpu_->attention || time_ - in_step_at_ > work_lookahead) {
    catch_up();
  }
  return peek_clock();
}

void Vcpu::work(u64 nanoseconds) {
  loads_in_a_row_ = 0;
  SimTime left =
      std::max<SimTime>(Nanos{std::min<u64>(nanoseconds, Nanos{24h}.count())}, SimTime{1});
  const auto slowed = [&](SimTime piece) {
    return host_.shares_core(*pcpu_) ? piece + piece * profile_.core.smt_slowdown_percent / 100
                                     : piece;
  };
  if (left <= shortest_work_piece || profile_.topology.threads_per_core == 1) {
    spend(slowed(left));
    return;
  }
  const SimTime longest = std::max(shortest_work_piece, left / most_work_pieces);
  while (left > SimTime{0}) {
    const SimTime piece = std::min(left, longest);
    spend(slowed(piece));
    left -= piece;
  }
}

void Vcpu::pause(u64 count) {
  host_.set_working(*pcpu_, false);
  spend(std::max(profile_.core.pause * static_cast<i64>(std::min<u64>(count, u64{1} << 32U)),
                 SimTime{1}));
  host_.set_working(*pcpu_, true);
}

[[gnu::always_inline]] inline SimTime Vcpu::park_until(SimTime time) {
  time = later(time_, earlier(time, pcpu_->attention));
  if (!host_.skip_to(time)) {
    parked_ = Parked::at_work;
    wait_in_queue(time);
    parked_ = Parked::no;
  }
  return host_.now();
}

void Vcpu::spend_parked(SimTime length) {
  const bool is_working = pcpu_->is_working;
  while (length > SimTime{0}) {
    const SimTime start = time_;
    time_ = in_step_at_ = park_until(start + length);
    length -= time_ - start;
    if (time_ >= pcpu_->attention) [[unlikely]] {
      take_due_exits();
      host_.set_working(*pcpu_, is_working);
    }
  }
}

i64 Vcpu::call(u64 number, std::array<u64, 3> arguments) {
  loads_in_a_row_ = 0;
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

void Vcpu::take_due_exits() {
  for (; time_ >= pcpu_->attention; wait_for_turn()) {
    exit([&](Instant now) {
      if (time_ >= pcpu_->until) {
        host_.hypervisor().timer_exit(vcpu_, {now, now});
      } else {
        host_.hypervisor().count_exit(vcpu_, ExitReason::interrupt, now);
      }
    });
  }
}

template <class Handler>
void Vcpu::exit(Handler handle) {
  if (is_in_condition_) {
    refuse_condition();
  }
  time_ = std::max(time_, stores_done_at_) + std::max(profile_.hypervisor.exit / 2, SimTime{1});
  wait_for_turn();
  if (const Instant now = instant_at(time_); !host_.hypervisor().is_over(now)) {
    handle(now);
  }
  return_from_exit();
}

void Vcpu::return_from_exit() {
  host_.dispatch(*pcpu_);
  host_.give_way(fibre_);
  in_step_at_ = time_;
  // However short its slice, a vCPU gets one step done.
  pcpu_->attention = std::max(pcpu_->attention, time_ + access_lookahead);
  if (std::exchange(owes_interrupt_, false)) {
    interrupt_handler();
  }
}

}  // namespace pvlab::sim
