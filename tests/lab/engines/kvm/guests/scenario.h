/* A test guest plays the scenario that its first argument names, and prints what it sees as lines
 * of `name=value`. The host judges them. */
#ifndef PVLAB_TESTS_KVM_GUESTS_SCENARIO_H
#define PVLAB_TESTS_KVM_GUESTS_SCENARIO_H

#include <stdbool.h>

#include "hypercalls/ports.h"

typedef struct pvlab_boot_info BootInfo;

static inline const char* argument(const BootInfo* boot, uint64_t index) {
  return ((const char* const*)boot->argv)[index];
}

static inline bool plays(const BootInfo* boot, const char* scenario) {
  const char* given = argument(boot, 1);
  for (; *given == *scenario; ++given, ++scenario) {
    if (*given == 0) {
      return true;
    }
  }
  return false;
}

static inline void print_digits(uint64_t value) {
  if (value >= 10) {
    print_digits(value / 10);
  }
  pvlab_out8(PVLAB_PORT_CONSOLE, (uint8_t)('0' + value % 10));
}

static inline void report(const char* name, int64_t value) {
  pvlab_print(name);
  pvlab_print(value < 0 ? "=-" : "=");
  print_digits(value < 0 ? -(uint64_t)value : (uint64_t)value);
  pvlab_print("\n");
}

__attribute__((noreturn)) static inline void no_such_scenario(void) {
  pvlab_print("no such scenario\n");
  pvlab_exit(99);
}

#endif
