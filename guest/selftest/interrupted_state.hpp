// An IPI leaves the interrupted code's registers, flags and red zone as they were.
#pragma once

#include "harness.hpp"

namespace pvlab::guest::selftest {

struct CpuImage {
  std::array<u64, 15> general;  // all but RSP
  u64 flags;
  std::array<u64, 32> sse;
  std::array<u64, PVLAB_RED_ZONE_BYTES / 8> red_zone;
};

// Loads the state, sets `pvlab_state_held`, spins until a handler sets `pvlab_state_resume`, and
// stores the state again. The spin is an indirect jump, since that needs no register or flag.
extern "C" void pvlab_hold_state();
extern "C" void pvlab_state_release();
extern "C" CpuImage pvlab_state;
extern "C" u8 pvlab_state_held;
extern "C" void (*pvlab_state_resume)();

asm(R"(
  .pushsection .data
  .balign 16
pvlab_state: .zero 512
pvlab_state_resume: .quad pvlab_state_spin
pvlab_state_held: .byte 0
  .text
pvlab_hold_state:
  .irp register, rbx, rbp, r12, r13, r14, r15
  push %\register
  .endr
  pushq pvlab_state + 120
  popfq
  .irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movdqu pvlab_state + 128 + 16 * \index, %xmm\index
  mov pvlab_state + 384 + 8 * \index, %rax
  mov %rax, 8 * \index - 128(%rsp)
  .endr
  .set .Lslot, 0
  .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
  mov pvlab_state + .Lslot, %\register
  .set .Lslot, .Lslot + 8
  .endr
  movb $1, pvlab_state_held
pvlab_state_spin:
  pause
  jmp *pvlab_state_resume
pvlab_state_release:
  .set .Lslot, 0
  .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
  mov %\register, pvlab_state + .Lslot
  .set .Lslot, .Lslot + 8
  .endr
  .irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movdqu %xmm\index, pvlab_state + 128 + 16 * \index
  mov 8 * \index - 128(%rsp), %rax
  mov %rax, pvlab_state + 384 + 8 * \index
  .endr
  pushfq
  popq pvlab_state + 120
  cld
  .irp register, r15, r14, r13, r12, rbp, rbx
  pop %\register
  .endr
  ret
  .popsection
)");
static_assert(sizeof(CpuImage) == 512 && offsetof(CpuImage, red_zone) == 384);

// Uses up everything that a C function may.
inline void clobber_and_release() {
  asm volatile(
      ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n xor %%\\register, %%\\register\n"
      ".endr\n"
      ".irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
      "pxor %%xmm\\index, %%xmm\\index\n.endr"
      :
      :
      : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3",
        "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
        "xmm15", "cc");
  M::write(pvlab_state_resume, &pvlab_state_release);
}

inline void state_survives_ipi() {
  if (M::cpu() == cpu0) {
    eventually("the other vCPU loads its state", [] { return M::read(pvlab_state_held) != 0; });
    send_counted(cpu1);
    return;
  }
  constexpr u64 arithmetic_and_direction = 0xcd5;
  Ipi<M>::on(counted, &clobber_and_release);
  CpuImage before{.flags = __builtin_ia32_readeflags_u64() | arithmetic_and_direction};
  const auto randomise = [](auto& words) {
    for (u64& word : words) {
      word = P::random();
    }
  };
  randomise(before.general);
  randomise(before.sse);
  randomise(before.red_zone);
  pvlab_state = before;
  pvlab_hold_state();

  const auto expect_same = [](const auto& found, const auto& expected, const char* claim) {
    for (std::size_t index = 0; index < found.size(); ++index) {
      expect(found[index] == expected[index], claim);
    }
  };
  expect_same(pvlab_state.general, before.general, "the general registers survive");
  expect_same(pvlab_state.sse, before.sse, "the SSE registers survive");
  expect_same(pvlab_state.red_zone, before.red_zone, "the red zone survives");
  expect((~pvlab_state.flags & arithmetic_and_direction) == 0, "the flags survive");
}

}  // namespace pvlab::guest::selftest
