// A stack to run on, and the switch from one to another.
//
// The simulator switches at most events. A switch in a function of its own, such as Boost's, leaves
// the processor's record of return addresses one call out of step, so that every return after it is
// mispredicted. x86-64 therefore has a switch that is inlined.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>

// The switch must name every register, so it is not for builds that have further ones.
#if defined(__x86_64__) && !defined(__AVX512F__) && !defined(__APX_F__)

namespace pvlab::sim {

class Fibre {
 public:
  // For code that is running already.
  Fibre() = default;
  // `start` must not return. The stack is never unwound.
  Fibre(std::span<std::byte> stack, void (*start)())
      : resume_at_(reinterpret_cast<std::uintptr_t>(start)) {
    // As after a call, but with a null return address, which ends a backtrace.
    std::byte* end = stack.data() + stack.size();
    stack_pointer_ = new (end - reinterpret_cast<std::uintptr_t>(end) % 16 - 8) void*(nullptr);
  }
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;

  // For the running fibre. Returns when another switches back to it.
  [[gnu::always_inline]] void switch_to(Fibre& next) {
    Fibre* from = this;
    Fibre* to = &next;
    asm volatile(
        "lea 1f(%%rip), %%rax\n\t"
        "mov %%rax, %c[resume](%[from])\n\t"
        "mov %%rsp, %c[stack](%[from])\n\t"
        "mov %%rbp, %c[frame](%[from])\n\t"
        "mov %c[stack](%[to]), %%rsp\n\t"
        "mov %c[frame](%[to]), %%rbp\n\t"
        "jmp *%c[resume](%[to])\n"
        "1:"
        : [from] "+D"(from), [to] "+S"(to)
        : [resume] "i"(offsetof(Fibre, resume_at_)), [stack] "i"(offsetof(Fibre, stack_pointer_)),
          [frame] "i"(offsetof(Fibre, frame_pointer_))
        : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
          "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
          "xmm12", "xmm13", "xmm14", "xmm15", "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)",
          "st(6)", "st(7)", "cc", "memory");
  }

 private:
  std::uintptr_t resume_at_ = 0;
  void* stack_pointer_ = nullptr;
  void* frame_pointer_ = nullptr;
};

}  // namespace pvlab::sim

#else

#include <boost/context/fiber.hpp>

#include "lab/engines/model/borrowed_stack.hpp"

namespace pvlab::sim {

class Fibre {
 public:
  Fibre() : suspended_() {}
  Fibre(std::span<std::byte> stack, void (*start)())
      : suspended_(std::allocator_arg, top_of(stack), BorrowedStack{},
                   [start](boost::context::fiber&& previous) {
                     vacated->suspended_.swap(previous);
                     start();
                     return boost::context::fiber{};
                   }) {}
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  // Boost would unwind the stack.
  ~Fibre() {}  // NOLINT(modernize-use-equals-default): the union would delete that

  void switch_to(Fibre& next) {
    vacated = this;
    boost::context::fiber previous = std::move(next.suspended_).resume();
    vacated->suspended_.swap(previous);
  }

 private:
  static inline constinit thread_local Fibre* vacated = nullptr;

  union {
    boost::context::fiber suspended_;  // empty while it runs
  };
};

}  // namespace pvlab::sim

#endif
