// Booting the runtime, and taking vCPUs offline and online.
#pragma once

#include "remote_call.hpp"
#include "steal_time.hpp"

namespace pvlab::guest {

template <class M>
class Lifecycle {
 public:
  // Every vCPU calls this first. One of them sets up the VM and then runs `set_up_vm`.
  template <class SetUp>
  static void boot(const pvlab_boot_info& boot, SetUp set_up_vm) {
    const bool is_first = claim_boot(boot);
    if (is_first) {
      set_up_vm();
    }
    finish_boot(boot, is_first);
  }

  // Returns once another vCPU has called bring_online() for this one.
  static void go_offline() {
    const bool was_masked = Ipi<M>::mask();
    RemoteCall<M>::close();
    StealTime<M>::disable();
    M::call(PVLAB_CALL_OFFLINE);
    come_online();
    Ipi<M>::restore(was_masked);
  }

  // For a vCPU that is about to end. A remote call would otherwise wait for it for ever.
  static void leave() {
    Ipi<M>::mask();
    RemoteCall<M>::close();
  }

  // False if `cpu` was not offline.
  static bool bring_online(CpuId cpu) { return M::call(PVLAB_CALL_ONLINE, number(cpu)) == 0; }

 private:
  struct BootProgress {
    u32 claimed;
    u32 finished;
  };

  // These two stand apart so that they are compiled once, not for every lock and workload.
  [[gnu::noinline]] static bool claim_boot(const pvlab_boot_info& boot) {
    // Whoever arrives first does it: vCPU 0 may be last in line for a host CPU.
    if (M::exchange(M::template per_vm<BootProgress>().claimed, 1, Order::relaxed) != 0) {
      return false;
    }
    detect(boot);
    RemoteCall<M>::install();
    return true;
  }

  [[gnu::noinline]] static void finish_boot(const pvlab_boot_info& boot, bool is_first) {
    auto& progress = M::template per_vm<BootProgress>();
    if (is_first) {
      M::store(progress.finished, 1, Order::release);
    } else {
      // Not the guest's wait primitive, which reads the state that is being set up.
      auto finished = watch(progress.finished, Order::acquire);
      M::keep_spinning(SpinLimit{}, is_set, finished);
    }
    M::cpu_state().random = Random(boot.seed, u64{boot.vm_id} << 32U | number(M::cpu()));
    Ipi<M>::enable();
    come_online();
  }

  // Only a guest that has found a hypervisor may ask it anything.
  static void detect(const pvlab_boot_info& boot) {
    VmState& vm = M::vm_state();
    vm.boot = &boot;
    vm.nodes = M::template pointer<const u8>(boot.vcpu_nodes);
    vm.experiment =
        boot.experiment == 0 ? nullptr : M::template pointer<ExperimentBlock>(boot.experiment);
    vm.spin_exit_after = boot.spin_exit_after;
    vm.ticks_per_ns_q32 = (boot.tsc_hz / 1000 << 32U) / 1'000'000;
    if (boot.hypervisor != PVLAB_HYPERVISOR_NONE) {
      const i64 features = M::call(PVLAB_CALL_FEATURES);
      vm.features = features < 0 ? 0 : static_cast<u64>(features);
    }
  }

  static void come_online() {
    StealTime<M>::enable();
    RemoteCall<M>::open();
  }
};

}  // namespace pvlab::guest
