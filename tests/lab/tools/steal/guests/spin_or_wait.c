/* With an argument it prints "hi" and exits with that digit. Otherwise each vCPU enables a steal
 * record; vCPU 0 then waits for ever, and the others spin. */
#include "hypercalls/abi.h"

static struct pvlab_steal_record records[PVLAB_MAX_VCPUS];

static void out(uint16_t port, uint32_t value) {
  __asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static void call(uint64_t number, uint64_t argument) {
  struct pvlab_call block = {.number = number, .args = {argument}};
  out(PVLAB_PORT_HYPERCALL, (uint32_t)(uintptr_t)&block);
}

void _start(uint64_t vcpu, uint64_t count, const struct pvlab_boot_info* boot) {
  (void)count;
  if (boot->argc > 1) {
    for (const char* text = "hi\n"; *text != 0; ++text) {
      out(PVLAB_PORT_CONSOLE, (uint32_t)*text);
    }
    out(PVLAB_PORT_EXIT, (uint32_t)(((const char* const*)boot->argv)[1][0] - '0'));
  }
  call(PVLAB_CALL_STEAL_TIME, (uintptr_t)&records[vcpu] + 1);
  for (;;) {
    if (vcpu == 0) {
      call(PVLAB_CALL_WAIT, 0);
    }
  }
}
