// A simulated vCPU: a fibre with a clock of its own.
//
// Its clock may run a little ahead of the host's while it touches only lines that it holds. Before
// anything that another CPU could notice, it waits for the host's clock to catch up.
#pragma once

#include <boost/context/fiber.hpp>

#include "guest/workloads/entry.hpp"
#include "host.hpp"
#include "sim_machine.hpp"

namespace pvlab::sim {

class Vcpu final : public Processor {
 public:
  Vcpu(Host& host, VcpuId vcpu, Arena& arena, std::span<std::byte> stack, guest::Entry entry,
       const pvlab_boot_info& boot);

  // For the host.
  void enter(Pcpu& pcpu, SimTime time, bool interrupted);
  void resume() {
    running_processor = this;
    other_side_ = std::move(other_side_).resume();
  }
  // Ends its spin or its stretch of work early, if it is in one.
  void wake_at(SimTime time) {
    if (is_parked_) {
      host_.bring_forward(*pcpu_, std::max(time, time_));
    }
  }
  [[nodiscard]] Seat seat() const { return seat_; }

  // In memory_access.cpp.
  void read(const void* address) override;
  void write(const void* address) override;
  void update(const void* word, u32 size, const void* expected) override;
  void prefetch(const void* address) override;
  void fence() override;
  // In spin.cpp.
  bool spin_to_next_poll(Spin& spin) override;
  // In vcpu.cpp.
  Ticks read_clock() override;
  void work(u64 nanoseconds) override;
  void pause(u64 count) override;
  i64 call(u64 number, std::array<u64, 3> arguments) override;
  void out(u16 port, u32 value) override;
  u32 in(u16 port) override;

 private:
  // About as long as a core keeps a line that others are asking for.
  static constexpr SimTime access_lookahead = 10ns;
  // Less than any IPI takes to arrive.
  static constexpr SimTime work_lookahead = 500ns;

  void switch_to_host() { host_side_ = std::move(host_side_).resume(); }
  void wait_for_turn() {
    if (time_ > host_.now() && !host_.is_next(*pcpu_, time_)) {
      switch_to_host();
    }
    in_step_at_ = time_;
  }
  // As wait_for_turn(), and takes the exits that have come due.
  void catch_up() {
    for (wait_for_turn(); time_ >= pcpu_->attention; wait_for_turn()) {
      take_forced_exit();
    }
  }
  // Lets time pass until `time`, a wake_at() or a due exit, and returns that moment.
  SimTime park_until(SimTime time);
  void spend(SimTime length);

  void take_forced_exit();
  template <class Handler>
  void exit(Handler handle);
  void return_from_exit();

  template <bool (*IsAtHand)(const Line&, Seat)>
  bool is_hit(const Line& line);
  SimTime own(Line& line, bool is_at_hand);
  void reserve_and_store(Line& line, const void* word, u32 size, const void* expected);
  [[nodiscard]] bool is_stale(const Watcher& watcher);

  Host& host_;
  const MachineProfile& profile_;
  VcpuId vcpu_;
  Pcpu* pcpu_ = nullptr;
  Seat seat_;
  SimTime time_{};
  SimTime in_step_at_{};
  SimTime stores_done_at_{};  // plain stores complete in the background, in order
  bool is_parked_ = false;
  bool owes_interrupt_ = false;
  boost::context::fiber host_side_;
  boost::context::fiber other_side_;
};

}  // namespace pvlab::sim
