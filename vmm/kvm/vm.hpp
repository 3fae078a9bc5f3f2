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
  IdVector<CpuId, Vcpu> vcpus_;
};

}  // namespace pvlab::kvm
