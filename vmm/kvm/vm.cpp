#include "vm.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

namespace pvlab::kvm {
namespace {

void hide_hypervisor(CpuidTable& table) {
  constexpr u32 hypervisor_bit = 1U << 31U;
  for (kvm_cpuid_entry2& entry : table.entries) {
    if (entry.function == 1) {
      entry.ecx &= ~hypervisor_bit;
    } else if (entry.function >> 28U == 4) {
      entry.eax = entry.ebx = entry.ecx = entry.edx = 0;
    }
  }
}

}  // namespace

Vm::Vm(const Device& device, VmSettings settings)
    : ram_(Mapping::anonymous(settings.ram_bytes)),
      system_(settings.ram_bytes, settings.vcpu_count),
      file_(device.create_vm()) {
  if (settings.vcpu_count > device.max_vcpus()) {
    throw HostError(
        fmt::format("this host's KVM allows {} vCPUs in a VM. Lower --vcpus.", device.max_vcpus()));
  }
  add_memory(0, GuestAddress{0}, ram_.bytes());
  add_memory(1, SystemArea::base, system_.bytes());
  if (settings.kernel_irqchip) {
    control(file_, KVM_CREATE_IRQCHIP, nullptr, "create KVM's interrupt controller");
  }
  if (!settings.pause_exits) {
    // KVM takes this only before the first vCPU is made.
    const kvm_enable_cap request{.cap = KVM_CAP_X86_DISABLE_EXITS,
                                 .args = {KVM_X86_DISABLE_EXITS_PAUSE}};
    may_exit_on_pause_ = ioctl(file_.get(), KVM_ENABLE_CAP, &request) != 0;
  }

  CpuidTable cpuid = device.supported_cpuid();
  if (settings.hide_hypervisor) {
    hide_hypervisor(cpuid);
  }
  const std::size_t mapping_bytes = device.vcpu_mapping_bytes();
  vcpus_.reserve(settings.vcpu_count);
  for (const CpuId cpu : IdRange<CpuId>(settings.vcpu_count)) {
    const Vcpu& vcpu = vcpus_.emplace_back(file_, cpu, mapping_bytes);
    vcpu.set_cpuid(cpuid);
    vcpu.share_host_tsc();
    if (settings.kernel_irqchip) {
      // All but the first would wait for a start-up IPI.
      const kvm_mp_state runnable{KVM_MP_STATE_RUNNABLE};
      control(vcpu.file(), KVM_SET_MP_STATE, &runnable, "make a vCPU runnable");
    }
  }
}

void Vm::start(CpuId cpu, const StartState& state) {
  const Vcpu& vcpu = vcpus_[cpu];
  kvm_sregs special = vcpu.special_registers();
  system_.enter_long_mode(special, cpu, state.ring);
  special.fs.base = number(state.thread_pointer);
  vcpu.set_special_registers(special);
  constexpr u64 always_set_flag = 0x2;
  vcpu.set_registers({.rdx = state.arguments[2],
                      .rsi = state.arguments[1],
                      .rdi = state.arguments[0],
                      .rsp = number(state.stack),
                      .rip = number(state.entry),
                      .rflags = always_set_flag});
}

void Vm::add_memory(u32 slot, GuestAddress address, std::span<std::byte> bytes) const {
  const kvm_userspace_memory_region region{.slot = slot,
                                           .guest_phys_addr = number(address),
                                           .memory_size = bytes.size(),
                                           .userspace_addr = reinterpret_cast<u64>(bytes.data())};
  control(file_, KVM_SET_USER_MEMORY_REGION, &region, "give a VM its memory");
}

}  // namespace pvlab::kvm
