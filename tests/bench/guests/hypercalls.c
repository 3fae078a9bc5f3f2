/* Times the features call, and writes the TSC ticks that one takes to the console, in decimal. */
#include "hypercalls/ports.h"

enum { warm_up_calls = 100, timed_calls = 2000 };

static uint64_t ticks_for(int calls) {
  const uint64_t start = __builtin_ia32_rdtsc();
  for (int call = 0; call < calls; ++call) {
    if (pvlab_hypercall(PVLAB_CALL_FEATURES, 0, 0, 0) < 0) {
      pvlab_exit(1);
    }
  }
  return __builtin_ia32_rdtsc() - start;
}

static void print_number(uint64_t number) {
  if (number >= 10) {
    print_number(number / 10);
  }
  pvlab_out8(PVLAB_PORT_CONSOLE, (uint8_t)('0' + number % 10));
}

void _start(void) {
  ticks_for(warm_up_calls);
  print_number(ticks_for(timed_calls) / timed_calls);
  pvlab_exit(0);
}
