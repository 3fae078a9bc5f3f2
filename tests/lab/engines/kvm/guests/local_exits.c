/* Exits that a pCPU can answer by itself, and the same exits when it must not. */
#include "scenario.h"

enum { rounds = 500 };

static volatile struct pvlab_mailbox mailbox;
static volatile uint64_t turn;

static int64_t call(uint64_t number, uint64_t arg) { return pvlab_hypercall(number, arg, 0, 0); }

static void change_nothing(uint64_t id) {
  for (int round = 0; round < rounds; ++round) {
    pvlab_out8(0x80, 0);
    if (call(PVLAB_CALL_FEATURES, 0) <= 0 || call(PVLAB_CALL_SPIN_EXIT, 0) != 0 ||
        call(PVLAB_CALL_YIELD_TO, id) != 0) {
      pvlab_exit(1);
    }
  }
}

static void hand_over(uint64_t id, uint64_t by_call) {
  for (uint64_t round = 0; round < rounds; ++round) {
    while (turn != 2 * round + id) {
      call(by_call, 1 - id);
    }
    turn = turn + 1;
  }
}

static void on_ipi(void) { pvlab_exit(0); }

static void unmask_with_an_ipi_pending(void) {
  mailbox.masked = 1;
  pvlab_hypercall(PVLAB_CALL_SET_IPI_HANDLER, (uint64_t)&mailbox + 1, (uint64_t)&on_ipi, 0);
  call(PVLAB_CALL_SEND_IPI, 1);
  mailbox.masked = 0;
  call(PVLAB_CALL_FEATURES, 0);
  pvlab_exit(1);
}

void _start(uint64_t id, uint64_t count, const BootInfo* boot) {
  (void)count;
  if (plays(boot, "nothing")) {
    change_nothing(id);
  } else if (plays(boot, "spin")) {
    hand_over(id, PVLAB_CALL_SPIN_EXIT);
  } else if (plays(boot, "yield")) {
    hand_over(id, PVLAB_CALL_YIELD_TO);
  } else if (plays(boot, "pending")) {
    unmask_with_an_ipi_pending();
  } else {
    no_such_scenario();
  }
}
