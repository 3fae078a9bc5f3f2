// A schedule written by hand, for tests of single rules of a lock. docs/checking.md has an example.
#pragma once

#include <deque>
#include <functional>

#include "lab/tools/check/execution.hpp"
#include "lab/tools/check/lock_entry.hpp"

namespace pvlab::check {

// Where a CPU is once it has stopped.
enum class Stop : u8 { idle, spinning, halted, running };

// Nothing moves unless the script says so, and stores are seen at once. Whatever would fail a check
// throws std::runtime_error with the schedule so far, and so does a CPU that never stops.
class Script {
 public:
  using Job = std::function<void()>;

  // Of `vm`, only the CPUs, nodes, hidden features and hints count.
  explicit Script(Scenario vm);

  // Boots `L`, a lock on CheckPlatform, and returns one of its instances.
  template <Lock L>
  L& lock(u32 index = 0) {
    return *inspect([&] {
      if (index == 0) {
        boot_lock<CheckPlatform, L>(entry_for<L>().defaults);
      }
      L& instance = lock_instance<L>(index);
      model().name(CheckMachine::word_of(instance), "lock" + std::to_string(index));
      return &instance;
    });
  }

  // Gives an idle CPU something to do, and does none of it yet.
  void begin(u32 cpu, Job job);
  // Until it is idle, spins or halts.
  Stop run(u32 cpu);
  Stop run(u32 cpu, Job job);
  // The same, but it also stops once the condition holds, or the event has been counted.
  Stop run_until(u32 cpu, const std::function<bool()>& condition);
  Stop run_until(u32 cpu, Event event);
  Stop step(u32 cpu);

  // These take effect when the CPU next runs.
  void time_out(u32 cpu);
  void wake_spuriously(u32 cpu) { execution_.wake_spuriously(existing(cpu)); }
  // A handler can be interrupted in turn if it calls restore_interrupts(false).
  void interrupt(u32 cpu, Job handler);
  void set_next_random(u32 cpu, u64 value) { execution_.set_next_random(existing(cpu), value); }
  void set_preempted(u32 cpu, bool preempted);
  void advance_clock(u64 nanoseconds) { execution_.advance_clock({nanoseconds}); }

  // Calls `look`, which may use the Platform to read or change memory, outside the schedule.
  template <class Look>
  auto inspect(Look look) {
    if constexpr (std::is_void_v<decltype(look())>) {
      execution_.act_as(CpuId{0}, look);
    } else {
      std::optional<decltype(look())> result;
      execution_.act_as(CpuId{0}, [&] { result = look(); });
      return result.value();
    }
  }
  [[nodiscard]] Stop where(u32 cpu);
  [[nodiscard]] u64 count(u32 cpu, Event event) const;
  [[nodiscard]] std::string schedule() const;

 private:
  struct Agenda {
    Job job;
    std::deque<Job> handlers;
  };

  Scenario serving_agendas(Scenario vm);
  static void handle_interrupt();
  [[nodiscard]] CpuId existing(u32 cpu) const;
  [[noreturn]] void refuse(const std::string& reason) const;

  std::array<Agenda, max_cpus> agendas_;
  std::deque<Job> started_handlers_;  // not on the CPUs' stacks, which are never unwound
  Workspace workspace_;
  Scenario scenario_;
  Execution execution_;
};

}  // namespace pvlab::check
