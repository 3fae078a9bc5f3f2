// The guest's entry points, and the few functions that a compiler expects to find.
#include "bare_machine.hpp"

extern "C" {

void (*pvlab_interrupt_handler)() = nullptr;

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
void _start(pvlab::u64 vcpu_id, pvlab::u64 /*vcpu_count*/, const pvlab_boot_info* boot) {
  pvlab::guest::BareMachine::become(pvlab::CpuId{static_cast<pvlab::u32>(vcpu_id)});
  guest_main(*boot);
  pvlab::guest::Lifecycle<pvlab::guest::BareMachine>::leave();
}
}

// The host has pushed the interrupted RIP below the red zone and changed nothing else, so this
// saves all that a C function may clobber. `ret $128` steps back over the red zone.
asm(R"(
  .text
  .globl pvlab_interrupt_entry
  .type pvlab_interrupt_entry, @function
pvlab_interrupt_entry:
  pushfq
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
  push %\register
  .endr
  mov %rsp, %rbp
  sub $512, %rsp
  and $-16, %rsp
  fxsave64 (%rsp)
  cld
  call *pvlab_interrupt_handler(%rip)
  fxrstor64 (%rsp)
  mov %rbp, %rsp
  .irp register, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .endr
  popfq
  ret $128
  .size pvlab_interrupt_entry, . - pvlab_interrupt_entry
)");

// In assembly, because a compiler turns these loops, written in C, into calls to themselves.
asm(R"(
  .text
  .globl memset, memcpy, memmove
  .type memset, @function
memset:
  mov %rdi, %r8
  mov %esi, %eax
  mov %rdx, %rcx
  rep stosb
  mov %r8, %rax
  ret
  .size memset, . - memset

  .type memmove, @function
memmove:
memcpy:
  mov %rdi, %rax
  mov %rdx, %rcx
  mov %rdi, %r8
  sub %rsi, %r8
  cmp %rdx, %r8
  jae 1f
  lea -1(%rdi, %rdx), %rdi
  lea -1(%rsi, %rdx), %rsi
  std
1:
  rep movsb
  cld
  ret
  .size memmove, . - memmove
)");
