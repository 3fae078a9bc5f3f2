#pragma once

#include "locks/types.hpp"

namespace pvlab {

enum class VmId : u32 {};
// A vCPU among those of all VMs. Inside its own VM it goes by a CpuId.
enum class VcpuId : u32 {};
// One of the processors that the scheduler hands out.
enum class PcpuId : u32 {};

constexpr u32 number(VmId id) { return static_cast<u32>(id); }
constexpr u32 number(VcpuId id) { return static_cast<u32>(id); }
constexpr u32 number(PcpuId id) { return static_cast<u32>(id); }

struct VmShape {
  u32 vms = 1;
  u32 vcpus_per_vm = 1;

  [[nodiscard]] constexpr u32 total_vcpus() const { return vms * vcpus_per_vm; }
  [[nodiscard]] constexpr VmId vm_of(VcpuId vcpu) const {
    return VmId{number(vcpu) / vcpus_per_vm};
  }
  [[nodiscard]] constexpr CpuId cpu_of(VcpuId vcpu) const {
    return CpuId{number(vcpu) % vcpus_per_vm};
  }
  [[nodiscard]] constexpr VcpuId vcpu(VmId vm, CpuId cpu) const {
    return VcpuId{number(vm) * vcpus_per_vm + number(cpu)};
  }
};

}  // namespace pvlab
