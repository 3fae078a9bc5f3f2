/* Prints each argument on a line. The argument "-f" then fails, and "-s" spins for ever. */
#include "hypercalls/ports.h"

void _start(uint64_t vcpu, uint64_t vcpu_count, const struct pvlab_boot_info* boot) {
  (void)vcpu;
  (void)vcpu_count;
  const char* const* argv = (const char* const*)boot->argv;
  for (uint64_t i = 1; i < boot->argc; ++i) {
    pvlab_print(argv[i]);
    pvlab_print("\n");
    if (argv[i][0] == '-' && argv[i][1] == 'f') {
      pvlab_exit(7);
    }
    if (argv[i][0] == '-' && argv[i][1] == 's') {
      for (;;) {
      }
    }
  }
  pvlab_exit(0);
}
