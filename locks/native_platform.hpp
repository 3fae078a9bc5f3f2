// The Platform for ordinary programs: `pvlab::Qspinlock<pvlab::NativePlatform>` works with
// std::lock_guard. It has no hypervisor, no interrupts and no counters.
#pragma once

#include <sched.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "hardware.hpp"
#include "platform.hpp"
#include "random.hpp"

namespace pvlab {

class NativePlatform : public Hardware<NativePlatform, 1024> {
 public:
  // A thread takes an id when it first needs one, and gives it back when it ends.
  [[gnu::always_inline]] static CpuId cpu() {
    if (own_id == no_id) [[unlikely]] {
      take_id();
    }
    return CpuId{own_id};
  }
  static u32 cpu_count() { return max_cpus; }
  // The node that the thread was on when it took its id.
  static NodeId node_of(CpuId cpu) {
    return NodeId{load(per_cpu<Thread>(cpu).node, Order::relaxed)};
  }

  // Likewise: asking Linux in every wait would cost a system call.
  static bool is_real_time() { return per_cpu<Thread>(cpu()).is_real_time; }

  static bool in_interrupt() { return false; }
  static bool interrupts_masked() { return false; }
  static bool mask_interrupts() { return false; }
  static void restore_interrupts(bool /*masked*/) {}

  static Ticks now() {
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
    return {static_cast<u64>(time.count())};
  }
  static Ticks ticks_from_ns(u64 nanoseconds) { return {nanoseconds}; }
  static u64 random() { return per_cpu<Thread>(cpu()).random.next(); }

  template <class Done, class... Words>
  [[gnu::always_inline]] static Spun spin_until(SpinLimit limit, Done done,
                                                Watch<Words>... watches) {
    (poll(watches), ...);
    if (done(watches.seen...)) [[likely]] {
      return {true, 0};
    }
    return keep_spinning(limit, done, watches...);
  }

  static void wait(const u8& byte, u8 value) {
    if (load(byte, Order::relaxed) == value) {
      sched_yield();
    }
  }
  static void sleep(u64 nanoseconds) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(nanoseconds));
  }
  static void kick(CpuId /*cpu*/) {}
  static void yield_to(CpuId /*cpu*/) {}
  static bool is_preempted(CpuId /*cpu*/) { return false; }
  static const u8& preempted_flag(CpuId /*cpu*/) { return never_preempted; }
  static bool has(Feature /*feature*/) { return false; }
  static void count(Event /*event*/, u64 /*amount*/ = 1) {}
  static void mark_head() {}

 private:
  struct Thread {
    u32 taken;
    u32 node;
    bool is_real_time;
    Random random;
  };

  struct IdLease {
    IdLease() = default;
    IdLease(const IdLease&) = delete;
    IdLease& operator=(const IdLease&) = delete;
    ~IdLease() {
      store(per_cpu<Thread>(CpuId{own_id}).taken, 0, Order::release);
      own_id = no_id;
    }
  };

  [[gnu::noinline]] static void take_id() {
    for (u32 id = 0; id < max_cpus; ++id) {
      auto& thread = per_cpu<Thread>(CpuId{id});
      if (exchange(thread.taken, 1, Order::acquire) == 0) {
        unsigned node = 0;
        getcpu(nullptr, &node);
        store(thread.node, node, Order::relaxed);
        const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
        thread.is_real_time =
            policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
        thread.random = Random(id);
        own_id = id;
        static thread_local const IdLease lease;
        return;
      }
    }
    std::fputs("pvlab: more than 1024 threads use queued locks at once\n", stderr);
    std::abort();
  }

  static constexpr u32 no_id = ~u32{0};
  static constexpr u8 never_preempted = 0;
  static inline constinit thread_local u32 own_id = no_id;
};

static_assert(Platform<NativePlatform>);

}  // namespace pvlab
