/* The ways in which a guest ends, or fails to. */
#include "scenario.h"

__attribute__((noinline)) void spin_for_ever(void) {
  for (;;) {
  }
}

__attribute__((noinline)) void wait_for_ever(void) {
  for (;;) {
    pvlab_hypercall(PVLAB_CALL_WAIT, 0, 0, 0);
  }
}

void _start(uint64_t id, uint64_t count, const BootInfo* boot) {
  if (plays(boot, "return")) {
    pvlab_print(".");
  } else if (plays(boot, "exit")) {
    if (id == count - 1) {
      pvlab_exit((uint32_t)boot->seed);
    }
    spin_for_ever();
  } else if (plays(boot, "exit-byte")) {
    __asm__ volatile("outb %%al, $0xf4" : : "a"(0x1207));
  } else if (plays(boot, "exit-vm-id")) {
    pvlab_exit(boot->vm_id * 5);
  } else if (plays(boot, "spin")) {
    pvlab_print(".");
    spin_for_ever();
  } else if (plays(boot, "wait")) {
    wait_for_ever();
  } else if (plays(boot, "spin-and-wait")) {
    id == 0 ? spin_for_ever() : wait_for_ever();
  } else if (plays(boot, "halt")) {
    __asm__ volatile("1: hlt; jmp 1b");
  } else if (plays(boot, "chatter")) {
    for (;;) {
      pvlab_print(".");
    }
  } else {
    no_such_scenario();
  }
}
