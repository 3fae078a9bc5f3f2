/* The last vCPU does something wrong, while any others spin. */
#include "scenario.h"

#define NAMED_IN_REPORTS __attribute__((noinline))

NAMED_IN_REPORTS void trap(void) {
  __asm__ volatile("mov $0x1234abcd, %%r11; mov $0x5678, %%eax; ud2" : : : "r11", "rax");
}

NAMED_IN_REPORTS void store_at(uint64_t address) {
  __asm__ volatile("movb $1, (%0)" : : "r"(address) : "memory");
}

NAMED_IN_REPORTS void load_from(uint64_t address) {
  __asm__ volatile("cmpb $1, (%0)" : : "r"(address) : "memory");
}

NAMED_IN_REPORTS void divide_by_zero(void) {
  __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "rax", "rcx", "rdx");
}

NAMED_IN_REPORTS void halt(void) { __asm__ volatile("hlt"); }

NAMED_IN_REPORTS void use_unknown_port(void) { pvlab_out8(0x1234, 1); }

/* A page a call, of which it writes one word. */
NAMED_IN_REPORTS void recurse(void) { __asm__ volatile("1: sub $4088, %rsp; call 1b"); }

void _start(uint64_t id, uint64_t count, const BootInfo* boot) {
  while (id != count - 1) {
  }
  pvlab_print("last words");
  if (plays(boot, "trap")) {
    trap();
  } else if (plays(boot, "null")) {
    store_at(0);
  } else if (plays(boot, "beyond-ram")) {
    load_from(boot->ram_bytes);
  } else if (plays(boot, "non-canonical")) {
    load_from((uint64_t)1 << 63);
  } else if (plays(boot, "divide")) {
    divide_by_zero();
  } else if (plays(boot, "halt")) {
    halt();
  } else if (plays(boot, "cli")) {
    __asm__ volatile("cli");
  } else if (plays(boot, "breakpoint")) {
    __asm__ volatile("int3");
  } else if (plays(boot, "syscall")) {
    __asm__ volatile("syscall" : : : "rcx", "r11");
  } else if (plays(boot, "wild-jump")) {
    __asm__ volatile("jmp *%0" : : "r"(boot->ram_bytes + 0x1000));
  } else if (plays(boot, "lost-stack")) {
    __asm__ volatile("mov $8, %esp; push %rax");
  } else if (plays(boot, "overflow")) {
    recurse();
  } else if (plays(boot, "write-port")) {
    use_unknown_port();
  } else if (plays(boot, "read-port")) {
    pvlab_in32(0x1234);
  } else {
    no_such_scenario();
  }
}
