// The VMM: some VMs on KVM, and a thread for each pCPU that carries out the hypervisor's decisions.
// examples/steal_time.cpp shows its use.
#pragma once

#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "alarm.hpp"
#include "boot.hpp"
#include "vmm/hypervisor/hypervisor.hpp"

namespace pvlab::kvm {

// Sums over the pCPUs' threads.
struct ThreadUse {
  u32 threads = 0;
  // From start to stop, if they were asked to count.
  Nanos on_cpu{};
  Nanos run_queue_delay{};  // for which Linux kept them waiting
  // Within the window: how often they took the hypervisor's mutex, and how long they waited for it.
  u64 mutex_acquisitions = 0;
  Nanos mutex_wait{};
};

// One thread calls its functions. They throw InputError or HostError.
class Vmm : Mechanism {
 public:
  // The VMs' clock starts here.
  Vmm(VmmSettings settings, IdVector<VmId, BootedVm> vms,
      const HypervisorFactory& make_hypervisor = {});
  // Boots every VM from one image.
  Vmm(const VmmSettings& settings, const BootImage& guest);
  Vmm(const Vmm&) = delete;
  Vmm& operator=(const Vmm&) = delete;
  ~Vmm() override { join_threads(); }

  // Only before start() and after stop(). Its observer must last until then.
  [[nodiscard]] Hypervisor& hypervisor() { return *hypervisor_; }
  // Before start(). It reads /proc, which would show in the time of a short guest.
  void count_run_queue_delay() { counts_run_queue_delay_ = true; }

  void start();
  // Sleeps for `at_most`, or until the run is over, much console text is waiting or a signal comes.
  void wait(Nanos at_most);
  void stop();

  // See Hypervisor for these.
  void preempt(VcpuId vcpu, Nanos length);
  [[nodiscard]] Interval window();
  [[nodiscard]] bool is_over();
  // Moves the window's end, unless the run is over.
  void prolong_window(Nanos by);
  [[nodiscard]] StealSample sample();
  // What each guest has printed since the last call: raw, untrusted bytes. Guests are held up once
  // a mebibyte is waiting.
  [[nodiscard]] IdVector<VmId, std::string> take_console();
  [[nodiscard]] Instant now() const;
  [[nodiscard]] TickScale scale() const { return scale_; }

  // After stop(): where the vCPU was, or where it took its exception.
  [[nodiscard]] Registers registers(VcpuId vcpu);
  // After stop().
  [[nodiscard]] ThreadUse thread_use() const;
  // After stop(): the vCPU's clock now, and when it first exited by PVLAB_PORT_PROBE, or `never`.
  [[nodiscard]] GuestClockReading read_clock_of(VcpuId vcpu) { return vcpu_of(vcpu).read_tsc(); }
  [[nodiscard]] Instant first_probe(VcpuId vcpu) const { return notes_[vcpu].first_probe; }

 private:
  struct Pcpu {
    Doorbell doorbell;
    std::vector<HostCpu> affinity;
    std::thread thread;
    // The thread's CPU time at either end of the window.
    std::optional<Nanos> cpu_time_at_start;
    std::optional<Nanos> cpu_time_at_end;
    clockid_t cpu_clock{};
    ThreadUse use;
  };

  struct alignas(isolation_bytes) VcpuNotes {
    std::optional<GuestAddress> owed_upcall;
    std::optional<Registers> at_exception;
    bool may_be_in_trap = false;
    bool yields = false;
    Instant first_probe = never;
    // For local exits: the hypervisor's word at the last dispatch, and what it has yet to count.
    const pvlab_mailbox* mailbox = nullptr;
    Interval window;
    std::optional<ExitCounts> local_exits;
  };

  struct Exit {
    VcpuId vcpu;
    GuestEntry end;
    Instant deadline;
    bool bad_upcall_stack = false;
  };

  // vmm.cpp: the calling thread's side.
  HypervisorSettings place_threads();
  void join_threads();
  void add_linux_steal(TimeSplit& times, VcpuId vcpu) const;
  [[nodiscard]] Vm& vm_of(VcpuId id) { return vms_[settings_.shape.vm_of(id)].vm; }
  [[nodiscard]] Vcpu& vcpu_of(VcpuId id) { return vm_of(id).vcpu(settings_.shape.cpu_of(id)); }

  // pcpu_loop.cpp
  void pcpu_thread(PcpuId id);
  void pcpu_loop(PcpuId id);
  Instant lock_for(Pcpu& pcpu, std::unique_lock<std::mutex>& lock);
  void note_window(Pcpu& pcpu, Dispatch& decision, Instant time);
  void note_upcall(VcpuId id);
  Exit run_guest(Alarm& alarm, VcpuId id, Instant until);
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

  // local_exits.cpp
  bool handle_locally(const Exit& exit, const Alarm& alarm);
  std::optional<ExitReason> answer_port_locally(VcpuId id);
  std::optional<i64> answer_call_locally(VcpuId id, const CallRequest& request);
  void runnable_changed(VcpuId vcpu, bool is_runnable) override;

  VmmSettings settings_;
  IdVector<VmId, BootedVm> vms_;
  TickScale scale_;
  std::deque<Pcpu> pcpus_;
  IdVector<VcpuId, VcpuNotes> notes_;  // each used by the thread that runs the vCPU
  std::atomic<u32> news_ = 0;          // changes when the calling thread has something to do
  std::atomic<std::size_t> console_backlog_ = 0;
  u32 news_seen_ = 0;
  bool counts_run_queue_delay_ = false;
  bool has_local_exits_;  // a substituted hypervisor must see every exit
  // Written under the mutex, and read without it.
  std::vector<std::atomic<bool>> is_runnable_;    // by vCPU
  std::vector<std::atomic<u32>> runnable_count_;  // by VM

  alignas(isolation_bytes) std::mutex mutex_;  // guards the rest
  std::unique_ptr<Hypervisor> hypervisor_;
  IdVector<VmId, std::string> consoles_;
  std::exception_ptr thread_error_;
};

}  // namespace pvlab::kvm
