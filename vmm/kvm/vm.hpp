#pragma once

#include "system_area.hpp"
#include "vmm/support/id_vector.hpp"

namespace pvlab::kvm {

struct VmSettings {
  u64 ram_bytes;  // a multiple of the page size
  u32 vcpu_count = 1;
  bool hide_hypervisor = false;
  // KVM's own hypercalls need it. HLT then never reaches the VMM.
  bool kernel_irqchip = false;
  // Whether KVM may take a spinning vCPU out of the guest. Intel does so in ring 0, AMD in any
  // ring.
  bool pause_exits = true;
};

// As if called as entry(arguments...), with the return address at `stack`.
struct StartState {
  GuestAddress entry{};
  GuestAddress stack{};
  GuestAddress thread_pointer{};
  std::array<u64, 3> arguments{};
  u32 ring = 3;
};

// One of KVM's VMs, with zeroed, identity-mapped RAM.
class Vm {
 public:
  Vm(const Device& device, VmSettings settings);

  void start(CpuId cpu, const StartState& state);

  // All of the host's memory that the guest uses.
  [[nodiscard]] std::array<std::span<std::byte>, 2> mappings() const {
    return {ram_.bytes(), system_.bytes()};
  }
  // False once KVM has agreed to make none.
  [[nodiscard]] bool may_exit_on_pause() const { return may_exit_on_pause_; }
  [[nodiscard]] GuestMemory memory() const { return GuestMemory(ram_.bytes()); }
  [[nodiscard]] SystemArea& system() { return system_; }
  [[nodiscard]] const SystemArea& system() const { return system_; }
  [[nodiscard]] Vcpu& vcpu(CpuId cpu) { return vcpus_[cpu]; }
  [[nodiscard]] const Vcpu& vcpu(CpuId cpu) const { return vcpus_[cpu]; }

 private:
  void add_memory(u32 slot, GuestAddress address, std::span<std::byte> bytes) const;

  Mapping ram_;
  SystemArea system_;
  FileDescriptor file_;
  bool may_exit_on_pause_ = true;
  IdVector<CpuId, Vcpu> vcpus_;
};

}  // namespace pvlab::kvm
