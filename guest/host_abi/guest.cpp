// Uses KVM's own paravirtual ABI as a kernel would. It runs in ring 0, which PVM emulates, so it is
// built without SSE.
#include <cpuid.h>

#include "board.hpp"

// An interrupt ends the role that awaits it, so the handler need not return.
extern "C" void ipi_handler();
static_assert(pvlab::host_abi::stop_port == 0x80);
asm(".text\nipi_handler: out %al, $0x80\njmp ipi_handler");

namespace pvlab::host_abi {
namespace {

void stop() { asm volatile("out %%al, %0" : : "N"(stop_port) : "memory"); }
void increment(Word& word) { word = word + 1; }

void write_msr(u32 index, u64 value) {
  asm volatile("wrmsr"
               :
               : "c"(index), "a"(static_cast<u32>(value)), "d"(static_cast<u32>(value >> 32U))
               : "memory");
}

void read_cpuid(Board& board) {
  u32 unused[3];
  u32 vendor = 0;
  __cpuid(0, unused[0], vendor, unused[1], unused[2]);
  constexpr u32 hygon = 0x6f67'7948;
  board.uses_vmmcall = vendor == signature_AMD_ebx || vendor == hygon;
  __cpuid(0x4000'0000, unused[0], board.signature[0], board.signature[1], board.signature[2]);
  __cpuid(0x4000'0001, board.features, unused[0], unused[1], unused[2]);
}

void make_call(Board& board) {
  auto result = static_cast<u64>(board.call.number);
  const u64* in = board.call.arguments;
  if (board.uses_vmmcall) {
    asm volatile("vmmcall"
                 : "+a"(result)
                 : "b"(in[0]), "c"(in[1]), "d"(in[2]), "S"(in[3])
                 : "memory");
  } else {
    asm volatile("vmcall"
                 : "+a"(result)
                 : "b"(in[0]), "c"(in[1]), "d"(in[2]), "S"(in[3])
                 : "memory");
  }
  board.call_result = result;
  increment(board.calls_made);
}

void enable_record(Board& board, CpuId self) {
  constexpr u32 steal_time_msr = 0x4b56'4d03;
  write_msr(steal_time_msr, reinterpret_cast<u64>(&board.records[number(self)]) + 1);
}

bool is_preempted(const Board& board, CpuId cpu) {
  return (__atomic_load_n(&board.records[number(cpu)].preempted, __ATOMIC_RELAXED) & 1U) != 0;
}

// Without PAUSE, at whose exits KVM would yield by itself.
[[noreturn]] void count(Board& board, CpuId self) {
  for (;;) {
    increment(board.progress[number(self)]);
  }
}

[[noreturn]] void report_steal(Board& board, CpuId self) {
  enable_record(board, self);
  for (;;) {
    if (board.keep_spinning == 0) {
      stop();
    }
  }
}

// The two share a host CPU, so the spinner is descheduled whenever this code runs.
void watch_flag(Board& board, CpuId self) {
  enable_record(board, self);
  for (u64 seen = 0; board.turns_seen < turns_wanted;) {
    if (board.progress[number(spinner)] == seen) {
      continue;
    }
    seen = board.progress[number(spinner)];
    board.times_flag_set = board.times_flag_set + (is_preempted(board, spinner) ? 1 : 0);
    board.times_own_flag_set = board.times_own_flag_set + (is_preempted(board, self) ? 1 : 0);
    increment(board.turns_seen);
  }
}

void yield(Board& board) {
  while (board.turns_seen < turns_wanted && board.call_result == 0) {
    const u64 before = board.progress[number(spinner)];
    make_call(board);
    if (board.progress[number(spinner)] != before) {
      increment(board.turns_seen);
    }
  }
}

// The exceptions keep the host's gates, so that a fault is still reported.
void install_ipi_handler() {
  struct Gate {
    u64 low;
    u64 high;
  };
  struct [[gnu::packed]] {
    u16 limit;
    const volatile Gate* gates;
  } table;
  static Gate gates[ipi_vector + 1];
  asm volatile("sidt %0" : "=m"(table));
  for (u32 vector = 0; vector < (table.limit + 1U) / sizeof(Gate); ++vector) {
    gates[vector] = {table.gates[vector].low, table.gates[vector].high};
  }
  constexpr u64 all_but_the_address = 0x0000'ffff'ffff'0000;
  const auto handler = reinterpret_cast<u64>(&ipi_handler);
  gates[ipi_vector] = {
      (gates[0].low & all_but_the_address) | (handler & 0xffffU) | handler >> 16U << 48U, 0};
  table = {sizeof gates - 1, gates};
  asm volatile("lidt %0" : : "m"(table) : "memory");
}

void enable_apic() {
  constexpr u32 base_msr = 0x1b;
  constexpr u32 spurious_vector_msr = 0x80f;
  constexpr u64 enabled_as_x2apic = 0xfee0'0c00;
  constexpr u64 accepts_interrupts = 0x1ff;
  write_msr(base_msr, enabled_as_x2apic);
  write_msr(spurious_vector_msr, accepts_interrupts);
}

[[noreturn]] void await_ipi(Board& board, CpuId self) {
  install_ipi_handler();
  enable_apic();
  board.halting[number(self)] = 1;
  for (;;) {
    asm volatile("sti; hlt" : : : "memory");
  }
}

void halt(Board& board, CpuId self) {
  enable_apic();
  board.halting[number(self)] = 1;
  asm volatile("hlt" : : : "memory");
}

void play(Role role, Board& board, CpuId self) {
  switch (role) {
    case Role::read_cpuid:
      return read_cpuid(board);
    case Role::report_steal:
      report_steal(board, self);
    case Role::spin:
      enable_record(board, self);
      count(board, self);
    case Role::watch_flag:
      return watch_flag(board, self);
    case Role::count:
      // KVM finds a yield's target in a map that it rebuilds when an APIC is enabled.
      enable_apic();
      count(board, self);
    case Role::halt:
      return halt(board, self);
    case Role::await_ipi:
      await_ipi(board, self);
    case Role::call:
      return make_call(board);
    case Role::yield:
      return yield(board);
  }
}

}  // namespace

extern "C" [[noreturn]] void _start(Role role, Board* board, CpuId self) {
  play(role, *board, self);
  for (;;) {
    stop();
  }
}

}  // namespace pvlab::host_abi
