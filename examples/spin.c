/* Every vCPU asks the host for a steal-time record, and then spins until the host stops it.
 *
 *     pvlab steal spin.elf --vcpus 4 --pcpus 2
 */
#include <stdint.h>

enum { PORT_HYPERCALL = 0x500, CALL_STEAL_TIME = 2, RECORD_ENABLED = 1, MAX_VCPUS = 256 };

struct call {
  _Alignas(64) uint64_t number;
  int64_t result;
  uint64_t args[6];
};

static struct { _Alignas(64) uint8_t bytes[64]; } records[MAX_VCPUS];

void _start(uint64_t vcpu) {
  struct call call = {.number = CALL_STEAL_TIME,
                      .args = {(uintptr_t)&records[vcpu] + RECORD_ENABLED}};
  __asm__ volatile("outl %k0, %1" : : "a"(&call), "d"((uint16_t)PORT_HYPERCALL) : "memory");
  for (;;) {
  }
}
