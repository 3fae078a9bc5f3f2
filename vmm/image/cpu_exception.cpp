// Names a CPU exception, and its likely cause in a guest.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "disassembler.hpp"
#include "fault_report.hpp"
#include "hypercalls/abi.h"

namespace pvlab {
namespace {

enum class Vector : u8 {
  divide_error = 0,
  invalid_opcode = 6,
  stack_segment = 12,
  general_protection = 13,
  page_fault = 14,
};

constexpr std::array<std::string_view, 22> exception_names{
    "divide error (#DE)",
    "debug trap (#DB)",
    "non-maskable interrupt (NMI)",
    "breakpoint (#BP)",
    "overflow (#OF)",
    "bound range exceeded (#BR)",
    "invalid opcode (#UD)",
    "device not available (#NM)",
    "double fault (#DF)",
    "coprocessor segment overrun",
    "invalid TSS (#TS)",
    "segment not present (#NP)",
    "stack-segment fault (#SS)",
    "general protection fault (#GP)",
    "page fault (#PF)",
    "reserved exception 15",
    "x87 floating-point error (#MF)",
    "alignment check (#AC)",
    "machine check (#MC)",
    "SIMD floating-point error (#XM)",
    "virtualisation exception (#VE)",
    "control protection fault (#CP)",
};

bool is_one_of(const Instruction& instruction, std::initializer_list<std::string_view> mnemonics) {
  return std::find(mnemonics.begin(), mnemonics.end(), instruction.mnemonic) != mnemonics.end();
}

bool mentions(const Instruction& instruction, std::string_view text) {
  return instruction.operands.find(text) != std::string::npos;
}

std::string_view access_of(const CpuException& exception, GuestAddress rip) {
  constexpr u64 write_bit = 1U << 1U;
  constexpr u64 fetch_bit = 1U << 4U;
  if (!exception.error_code) {
    return "accessing";
  }
  if ((*exception.error_code & write_bit) != 0) {
    return "writing";
  }
  // The CPU sets the fetch bit only where no-execute pages are enabled.
  const bool fetching = (*exception.error_code & fetch_bit) != 0 || exception.fault_address == rip;
  return fetching ? "executing" : "reading";
}

// From the bottom of the red zone, to the top of a large frame.
bool is_near(u64 stack_pointer, GuestAddress address) {
  constexpr u64 frame_bytes = 4096;
  return number(address) - (stack_pointer - PVLAB_RED_ZONE_BYTES) <
         PVLAB_RED_ZONE_BYTES + frame_bytes;
}

std::string page_fault_hint(GuestAddress address, const Registers& registers,
                            const GuestMemory& memory) {
  if (is_near(registers.rsp(), address) && address != registers.rip) {
    return "a stack overflow, or a bad RSP?";
  }
  if (address < first_mapped_address) {
    return "a null pointer? Page 0 is left unmapped to catch them";
  }
  if (number(address) >= memory.size()) {
    return fmt::format("beyond RAM, which ends at {:#x}. A stray pointer, or too little --memory?",
                       memory.size());
  }
  return "";
}

std::string privilege_hint(const Instruction& instruction) {
  if (instruction.mnemonic == "hlt") {
    return "`hlt` is not allowed in ring 3. Wait with hypercall 3, return from _start, or end the "
           "VM through port 0xf4";
  }
  if (is_one_of(instruction, {"cli", "sti"})) {
    return fmt::format(
        "`{}` is not allowed in ring 3. Mask IPIs in the vCPU's mailbox, or run with --ring 0",
        instruction.mnemonic);
  }
  const bool system_register =
      instruction.mnemonic == "mov" && (mentions(instruction, "cr") || mentions(instruction, "dr"));
  if (system_register ||
      is_one_of(instruction, {"rdmsr", "wrmsr", "lgdt", "lidt", "lldt", "ltr", "lmsw", "clts",
                              "invlpg", "invd", "wbinvd", "swapgs", "xsetbv"})) {
    return fmt::format("this `{}` is not allowed in ring 3. Run with --ring 0",
                       instruction.mnemonic);
  }
  return "";
}

std::string instruction_hint(const CpuException& exception, const Instruction& instruction) {
  if (is_one_of(instruction, {"syscall", "sysenter", "int"})) {
    return "a guest has no operating system to call. Link it with -nostdlib, print through port "
           "0x3f8 and exit through port 0xf4";
  }
  if (is_one_of(instruction, {"vmcall", "vmmcall"})) {
    return "hypercalls go through port 0x500 here";
  }
  const Vector vector{exception.vector};
  if (vector == Vector::invalid_opcode) {
    if (instruction.mnemonic == "ud2") {
      return "`ud2`, from __builtin_trap() or from code that the compiler found to be undefined";
    }
    return instruction.mnemonic.starts_with('v') ? "guests have SSE but no AVX. Build with -mno-avx"
                                                 : "";
  }
  if (std::string hint = privilege_hint(instruction); exception.ring != 0 && !hint.empty()) {
    return hint;
  }
  if (mentions(instruction, "xmmword ptr")) {
    return "an SSE operand that is not aligned to 16 bytes?";
  }
  return mentions(instruction, "[") || instruction.mnemonic == "ret"
             ? "a non-canonical address, from a stray pointer?"
             : "";
}

std::string hint_for(const CpuException& exception, const Registers& registers,
                     const GuestMemory& memory) {
  switch (Vector{exception.vector}) {
    case Vector::divide_error:
      return "a division by zero, or a quotient too big for its register";
    case Vector::page_fault:
      return page_fault_hint(exception.fault_address, registers, memory);
    case Vector::invalid_opcode:
    case Vector::stack_segment:
    case Vector::general_protection:
      if (const std::optional<Instruction> instruction = Disassembler(memory).at(registers.rip)) {
        return instruction_hint(exception, *instruction);
      }
  }
  return "";
}

}  // namespace

void trace_back_system_call(CpuException& exception, Registers& registers,
                            const GuestMemory& memory) {
  if (Vector{exception.vector} != Vector::page_fault || registers.rip != GuestAddress{0}) {
    return;
  }
  // The instruction leaves in RCX the address that follows it.
  constexpr u64 syscall_bytes = 2;
  const std::optional<Instruction> caller =
      Disassembler(memory).at(GuestAddress{registers.rcx() - syscall_bytes});
  if (caller && caller->mnemonic == "syscall") {
    exception = {.vector = static_cast<u8>(Vector::invalid_opcode), .ring = exception.ring};
    registers.rip = caller->address;
  }
}

std::string describe_exception(const CpuException& exception, const Registers& registers,
                               const GuestMemory& memory) {
  std::string text = exception.vector < exception_names.size()
                         ? std::string{exception_names[exception.vector]}
                         : fmt::format("exception {}", exception.vector);
  if (Vector{exception.vector} == Vector::page_fault) {
    text += fmt::format(" {} {:#x}", access_of(exception, registers.rip),
                        number(exception.fault_address));
  } else if (exception.error_code.value_or(0) != 0) {
    text += fmt::format(" with error code {:#x}", *exception.error_code);
  }
  const std::string hint = hint_for(exception, registers, memory);
  return hint.empty() ? text : fmt::format("{}: {}", text, hint);
}

}  // namespace pvlab
