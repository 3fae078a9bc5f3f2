#include "system_area.hpp"

#include <cpuid.h>

#include <cstring>

#include "hypercalls/abi.h"

namespace pvlab::kvm {
namespace {

constexpr u64 page = 4096;
constexpr u64 large_page = u64{2} << 20U;

// Offsets into the area.
constexpr u64 top_table = 0;
constexpr u64 gigabyte_table = page;
constexpr u64 large_page_tables = 2 * page;  // four, for the first 4 GiB
constexpr u64 first_page_table = 6 * page;
constexpr u64 last_page_table = 7 * page;
constexpr u64 own_page_table = 8 * page;
constexpr u64 gdt = 9 * page;
constexpr u64 idt = gdt + 0x100;
constexpr u64 stubs = gdt + 0x400;
constexpr u64 task_states = 10 * page;
constexpr u64 task_state_bytes = 128;
constexpr u64 io_bitmap = task_states + PVLAB_MAX_VCPUS * task_state_bytes;  // zeros allow all
constexpr u64 io_bitmap_end = io_bitmap + 65536 / 8;
constexpr u64 exception_stacks = io_bitmap_end + page;
constexpr u64 exception_stack_bytes = 256;
constexpr u64 spare_tables = exception_stacks + PVLAB_MAX_VCPUS * exception_stack_bytes;
constexpr u64 area_bytes = spare_tables + PVLAB_MAX_VCPUS * page;
static_assert(area_bytes <= large_page);

constexpr u32 vector_count = 32;
constexpr u64 stub_bytes = 8;
constexpr u32 vectors_with_error_code =
    1U << 8U | 0x1fU << 10U | 1U << 17U | 1U << 21U | 1U << 29U | 1U << 30U;

// Linux's selectors: PVM runs ring 3 natively only with these.
constexpr u16 kernel_code = 0x10;
constexpr u16 kernel_data = 0x18;
constexpr u16 user_data = 0x2b;
constexpr u16 user_code = 0x33;
constexpr u16 task_selector = 0x40;

// Present, writable, accessed and dirty: with the last two set, a first touch faults once only.
constexpr u64 kernel_page = 0x63;
constexpr u64 user_page = kernel_page | 0x4U;
constexpr u64 user_table = 0x27;
constexpr u64 is_large = 0x80;

constexpr u64 address_of(u64 offset) { return number(SystemArea::base) + offset; }

struct Gate {
  u16 offset_low;
  u16 selector;
  u8 stack_table_index;
  u8 attributes;
  u16 offset_middle;
  u64 offset_high;
};

struct [[gnu::packed]] TaskState {
  u32 reserved;
  u64 ring0_stack;
  u64 unused[3];  // NOLINT(modernize-avoid-c-arrays): packed
  u64 exception_stack;
  u64 more_unused[7];  // NOLINT(modernize-avoid-c-arrays)
  u16 last_reserved;
  u16 io_bitmap_offset;
};
static_assert(sizeof(Gate) == 16 && sizeof(TaskState) == 104);

// Not __builtin_cpu_is, which reads a dozen leaves at every start. In a VM each of them traps.
bool host_is_amd() {
  static const bool is_amd = [] {
    unsigned vendor = 0;
    __get_cpuid_max(0, &vendor);
    return vendor == signature_AMD_ebx;
  }();
  return is_amd;
}

kvm_segment flat_segment(u16 selector, bool is_code) {
  return {.limit = 0xffff'ffff,
          .selector = selector,
          .type = static_cast<u8>(is_code ? 11 : 3),
          .present = 1,
          .dpl = static_cast<u8>(selector & 3U),
          .db = static_cast<u8>(is_code ? 0 : 1),
          .s = 1,
          .l = static_cast<u8>(is_code ? 1 : 0),
          .g = 1};
}

}  // namespace

SystemArea::SystemArea(u64 ram_bytes, u32 vcpu_count) : mapping_(Mapping::anonymous(area_bytes)) {
  map_memory(ram_bytes);
  write_descriptors(vcpu_count);
}

template <class T>
void SystemArea::put(u64 offset, const T& value) {
  std::memcpy(&bytes()[offset], &value, sizeof value);
}

void SystemArea::map_memory(u64 ram_bytes) {
  put(top_table, address_of(gigabyte_table) | user_table);
  for (u64 index = 0; index < 4; ++index) {
    put(gigabyte_table + 8 * index, address_of(large_page_tables + index * page) | user_table);
  }
  const auto map_small_pages = [&](u64 table, u64 start, u64 end, u64 flags) {
    put(large_page_tables + start / large_page * 8, address_of(table) | user_table);
    for (u64 address = start; address < end; address += page) {
      put(table + address % large_page / page * 8, address | flags);
    }
  };
  // Page 0 stays out, so that a null pointer faults.
  map_small_pages(first_page_table, page, std::min(ram_bytes, large_page), user_page);
  for (u64 address = large_page; address < ram_bytes; address += large_page) {
    if (address + large_page <= ram_bytes) {
      put(large_page_tables + address / large_page * 8, address | user_page | is_large);
    } else {
      map_small_pages(last_page_table, address, ram_bytes, user_page);
    }
  }
  map_small_pages(own_page_table, address_of(0), address_of(area_bytes), kernel_page);
}

void SystemArea::unmap(GuestAddress page_start) {
  const u64 region = number(page_start) / large_page;
  u64& entry = *GuestMemory(bytes()).object<u64>(GuestAddress{large_page_tables + region * 8});
  if ((entry & is_large) != 0) {
    const u64 table = spare_tables + spare_tables_used_++ * page;
    for (u64 index = 0; index < large_page / page; ++index) {
      put(table + index * 8, (region * large_page + index * page) | user_page);
    }
    entry = address_of(table) | user_table;
  }
  put(entry / page * page - number(base) + number(page_start) % large_page / page * 8, u64{0});
}

void SystemArea::write_descriptors(u32 vcpu_count) {
  put(gdt + kernel_code, u64{0x00af'9b00'0000'ffff});
  put(gdt + kernel_data, u64{0x00cf'9300'0000'ffff});
  put(gdt + (user_data & ~7U), u64{0x00cf'f300'0000'ffff});
  put(gdt + (user_code & ~7U), u64{0x00af'fb00'0000'ffff});

  for (u64 vector = 0; vector < vector_count; ++vector) {
    // Ring 3 may raise only the breakpoint by name.
    const u64 stub = stubs + vector * stub_bytes;
    put(idt + vector * sizeof(Gate),
        Gate{static_cast<u16>(address_of(stub)), kernel_code, 1,
             static_cast<u8>(vector == breakpoint_vector ? 0xee : 0x8e),
             static_cast<u16>(address_of(stub) >> 16U), 0});
    // out %al, $0xe0; iretq. It changes no register: the host knows the vector by RIP.
    put(stub, std::array<u8, 4>{0xe6, 0xe0, 0x48, 0xcf});
  }

  for (u64 cpu = 0; cpu < vcpu_count; ++cpu) {
    const u64 offset = task_states + cpu * task_state_bytes;
    const u64 stack = address_of(exception_stacks + (cpu + 1) * exception_stack_bytes);
    put(offset, TaskState{.ring0_stack = stack,
                          .exception_stack = stack,
                          .io_bitmap_offset = static_cast<u16>(io_bitmap - offset)});
  }
  put(io_bitmap_end, u8{0xff});
}

void SystemArea::enter_long_mode(kvm_sregs& registers, CpuId cpu, u32 ring) const {
  registers.cr0 = 0x8005'0033;  // paging, protection, write protection, a native FPU
  registers.cr3 = address_of(top_table);
  registers.cr4 = 0x620;   // PAE, and SSE with its exceptions
  registers.efer = 0x500;  // long mode, enabled and active
  registers.gdt = {.base = address_of(gdt), .limit = 0xff};
  registers.idt = {.base = address_of(idt), .limit = vector_count * sizeof(Gate) - 1};
  registers.cs = flat_segment(ring == 0 ? kernel_code : user_code, true);
  registers.ss = flat_segment(ring == 0 ? kernel_data : user_data, false);
  registers.ds = registers.es = registers.fs = registers.gs = flat_segment(user_data, false);
  const u64 task_state = task_states + number(cpu) * task_state_bytes;
  registers.tr = {
      .base = address_of(task_state),
      .limit = static_cast<u32>(io_bitmap_end - task_state),
      .selector = task_selector,
      // Intel insists on "busy". QEMU's emulated AMD reads the I/O bitmap only without it.
      .type = static_cast<u8>(host_is_amd() ? 9 : 11),
      .present = 1};
}

bool SystemArea::is_in_stub(GuestAddress rip) {
  return number(rip) - address_of(stubs) < vector_count * stub_bytes;
}

Trap SystemArea::trap_of(const Vcpu& vcpu) const {
  const kvm_regs& registers = vcpu.registers();
  const auto vector = static_cast<u8>((registers.rip - address_of(stubs)) / stub_bytes);
  Trap trap{{.vector = vector, .fault_address = GuestAddress{vcpu.special_registers().cr2}},
            registers_of(registers)};

  // A guest in ring 0 could have jumped to the stub with any RSP.
  GuestAddress top{registers.rsp - number(base)};
  const auto pop = [&] {
    const u64* word = GuestMemory(bytes()).object<u64>(std::exchange(top, top + 8));
    return word == nullptr ? 0 : *word;
  };
  if ((vectors_with_error_code >> vector & 1U) != 0) {
    trap.exception.error_code = pop();
  }
  constexpr std::size_t rsp_index = 6;
  trap.registers.rip = GuestAddress{pop()};
  trap.exception.ring = pop() & 3U;
  trap.registers.rflags = pop();
  trap.registers.general[rsp_index] = pop();
  return trap;
}

void SystemArea::return_to(const Vcpu& vcpu, GuestAddress rip) {
  const GuestAddress top{vcpu.registers().rsp - number(base)};
  if (auto* saved = GuestMemory(bytes()).object<GuestAddress>(top)) {
    *saved = rip;
  }
}

}  // namespace pvlab::kvm
