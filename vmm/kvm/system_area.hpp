// All of ring 0 that a guest is given: page tables, descriptor tables and exception stubs. They
// have memory of their own above any RAM, so that a stray write in ring 3 cannot spoil the report
// of its own crash.
#pragma once

#include "vcpu.hpp"

namespace pvlab::kvm {

inline constexpr u8 breakpoint_vector = 3;

// The guest's state when it took an exception.
struct Trap {
  CpuException exception;
  Registers registers;
};

class SystemArea {
 public:
  static constexpr GuestAddress base{0xfe00'0000};

  SystemArea(u64 ram_bytes, u32 vcpu_count);

  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.bytes(); }
  // Makes a page of RAM fault. For one page of each vCPU, before the VM first runs.
  void unmap(GuestAddress page_start);
  // Changes `registers` to 64-bit mode in `ring`, with SSE on and all ports allowed.
  void enter_long_mode(kvm_sregs& registers, CpuId cpu, u32 ring) const;

  [[nodiscard]] static bool is_in_stub(GuestAddress rip);
  // For a vCPU that has exited from a stub.
  [[nodiscard]] Trap trap_of(const Vcpu& vcpu) const;
  // Sets where the stub returns to, for an exception without an error code.
  void return_to(const Vcpu& vcpu, GuestAddress rip);

 private:
  template <class T>
  void put(u64 offset, const T& value);
  void map_memory(u64 ram_bytes);
  void write_descriptors(u32 vcpu_count);

  Mapping mapping_;
  u64 spare_tables_used_ = 0;
};

}  // namespace pvlab::kvm
