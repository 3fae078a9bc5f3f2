/* Every vCPU calls `once` once and `often` many times. It exits with 1 if a call was lost or
 * repeated. With one argument it makes few calls, and with two it ends in an int3 of its own. */
#include "hypercalls/ports.h"

enum { calls = 20000000 };

uint64_t datum;

__attribute__((noinline)) void once(void) { __asm__ volatile("nop"); }
__attribute__((noinline)) void never(void) { __asm__ volatile("nop; nop"); }

/* Three bytes, and then the return. */
void often(uint64_t* count);
__asm__(
    ".text\n.globl often\n.type often, @function\n"
    "often: incq (%rdi)\nret\n.size often, . - often");

void _start(uint64_t id, uint64_t vcpus, const struct pvlab_boot_info* boot) {
  (void)id;
  (void)vcpus;
  uint64_t count = 0;
  const uint64_t wanted = boot->argc > 1 ? 100 : calls;
  once();
  for (uint64_t call = 0; call < wanted; ++call) {
    often(&count);
  }
  if (boot->argc > 2) {
    __asm__ volatile("int3");
  }
  if (count != wanted) {
    pvlab_exit(1);
  }
}
