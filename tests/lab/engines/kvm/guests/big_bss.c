#include "scenario.h"

static volatile uint8_t bss[100 << 20];

void _start(void) {
  bss[sizeof bss - 1] += 7;
  report("last", bss[sizeof bss - 1]);
}
