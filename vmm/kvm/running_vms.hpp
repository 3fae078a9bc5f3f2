// The VMs of one run, and the threads that carry out the hypervisor's decisions on them.
#pragma once

#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "alarm.hpp"
#include "boot.hpp"
#include "lab/experiment/measure/verdict.hpp"
#include "lab/experiment/run.hpp"

namespace pvlab::kvm {

class RunningVms : Mechanism {
 public:
  // `vms` are booted, and outlive this.
  RunningVms(const Config& config, IdVector<VmId, Vm>& vms, IdVector<VmId, VmAttachment> attached,
             const HypervisorFactory& make_hypervisor);
  RunningVms(const RunningVms&) = delete;
  RunningVms& operator=(const RunningVms&) = delete;
  ~RunningVms() override { stop(); }

  Outcome run(const RunHooks& hooks);

  // The rest are for after the run.
  [[nodiscard]] const Hypervisor& hypervisor() const { return *hypervisor_; }
  [[nodiscard]] TimeSplit times_of(VcpuId vcpu) const;
  // Where the vCPU was, or where it took its exception.
  [[nodiscard]] Registers registers(VcpuId vcpu) const;
  [[nodiscard]] HostNoise noise() const;

 private:
  struct Pcpu {
    Doorbell doorbell;
    std::vector<HostCpu> affinity;
    std::thread thread;
    Histogram lateness;  // in nanoseconds
    Nanos run_queue_delay{};
    // The thread's CPU time at either end of the window.
    std::optional<Nanos> cpu_time_at_start;
    std::optional<Nanos> cpu_time_at_end;
    clockid_t cpu_clock{};
  };

  struct VcpuNotes {
    std::optional<GuestAddress> owed_upcall;
    std::optional<Registers> at_exception;
    bool yields = false;
  };

  struct Exit {
    VcpuId vcpu;
    RunEnd end;
    Instant deadline;
    bool bad_upcall_stack = false;
  };

  // running_vms.cpp: the calling thread's side.
  HypervisorSettings place_threads(TickScale scale);
  void stop();
  void pass_on_console(const RunHooks& hooks);
  void take_sample(const RunHooks& hooks);
  [[nodiscard]] TimeSplit with_linux_steal(TimeSplit times, VcpuId vcpu) const;
  [[nodiscard]] Instant now() const;
  [[nodiscard]] Vcpu& vcpu_of(VcpuId id) const;

  // pcpu_loop.cpp
  void pcpu_thread(PcpuId id);
  void pcpu_loop(PcpuId id);
  void note_window(Pcpu& pcpu, Dispatch& decision, Instant time);
  [[nodiscard]] bool may_be_in_trap(const Vcpu& vcpu) const;
  Exit enter_guest(Alarm& alarm, VcpuId id, Instant until);
  void ring_doorbells(std::unique_lock<std::mutex>& lock, std::optional<PcpuId> self);
  void wake_caller();
  [[nodiscard]] bool schedules_beneath() const override;
  void steal_record_moved(VcpuId vcpu, std::optional<GuestAddress> record) override;
  void yield_beneath(VcpuId vcpu) override { notes_[vcpu].yields = true; }

  // exits.cpp
  void handle(const Exit& exit, Instant time);
  void handle_port(VcpuId id, Instant time);
  void handle_serial_port(VcpuId id, Instant time);

  const Config& config_;
  IdVector<VmId, Vm>& vms_;
  TickScale scale_;
  std::deque<Pcpu> pcpus_;
  IdVector<VcpuId, VcpuNotes> notes_;  // each used by the thread that runs the vCPU
  std::atomic<u32> news_ = 0;          // changes when the calling thread has something to do
  std::atomic<std::size_t> console_backlog_ = 0;
  Nanos stolen_from_host_{};
  Nanos wall_time_{};

  std::mutex mutex_;  // guards the rest
  std::unique_ptr<Hypervisor> hypervisor_;
  IdVector<VmId, std::string> consoles_;
  std::exception_ptr thread_error_;
};

}  // namespace pvlab::kvm
