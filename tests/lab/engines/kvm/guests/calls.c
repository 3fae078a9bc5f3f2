/* Hypercalls, used well and badly. */
#include "scenario.h"

static volatile struct pvlab_steal_record record;

static int64_t call(uint64_t number, uint64_t arg) { return pvlab_hypercall(number, arg, 0, 0); }

static int64_t enable_steal(uint64_t address) { return call(PVLAB_CALL_STEAL_TIME, address + 1); }

static void report_features(void) {
  report("features", call(PVLAB_CALL_FEATURES, 0));
  report("steal_time", call(PVLAB_CALL_STEAL_TIME, 0));
  report("unknown", call(15, 0));
  report("unknown", call((uint64_t)1 << 32, 0));
  report("unknown", call(~(uint64_t)0, 0));
}

static void report_steal_arguments(const BootInfo* boot) {
  report("bad", enable_steal((uint64_t)&record + 8));
  report("bad", call(PVLAB_CALL_STEAL_TIME, (uint64_t)&record));
  report("bad", enable_steal(boot->ram_bytes));
  report("bad", enable_steal((uint64_t)&record + ((uint64_t)1 << 32)));
  report("bad", enable_steal(~(uint64_t)63));
  report("good", enable_steal(boot->ram_bytes - sizeof record));
  report("good", enable_steal((uint64_t)&record));
  report("good", call(PVLAB_CALL_STEAL_TIME, 0));
}

static void await_steal(uint64_t nanoseconds) {
  for (const uint64_t before = record.steal; record.steal - before < nanoseconds;) {
  }
}

/* Needs a rival for its CPU. */
static void report_steal(void) {
  enable_steal((uint64_t)&record);
  await_steal(1);
  enable_steal((uint64_t)&record + 8); /* refused, so the record stays in use */
  await_steal(1);
  report("steal", record.steal);
  report("version", record.version);
  report("preempted", record.preempted);

  call(PVLAB_CALL_STEAL_TIME, 0);
  const uint64_t frozen = record.steal;
  static volatile struct pvlab_steal_record witness;
  for (enable_steal((uint64_t)&witness); witness.steal < 5000000;) {
  }
  report("growth_once_disabled", record.steal - frozen);
  pvlab_exit(0);
}

static void take_turns(uint64_t id) {
  for (int round = 0; round < 3; ++round) {
    if (id == 1) {
      call(PVLAB_CALL_WAIT, 0);
    }
    report("turn", id);
    call(PVLAB_CALL_KICK, 1 - id);
    if (id == 0) {
      call(PVLAB_CALL_WAIT, 0);
    }
  }
}

/* Values of its own in registers, across many switches between vCPUs. */
static void keep_registers(uint64_t id, uint64_t count) {
  static uint64_t turn;
  for (uint64_t round = 0; round < 3; ++round) {
    const uint64_t mine = 0x1111 * (id + 1) + round;
    uint64_t kept = 0;
    __asm__ volatile("movq %0, %%xmm7" : : "r"(mine));
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != round * count + id) {
    }
    __asm__ volatile("movq %%xmm7, %0" : "=r"(kept) : : "memory");
    report("kept", kept == mine);
    __atomic_fetch_add(&turn, 1, __ATOMIC_RELEASE);
  }
}

void _start(uint64_t id, uint64_t count, const BootInfo* boot) {
  if (plays(boot, "features")) {
    report_features();
  } else if (plays(boot, "steal-arguments")) {
    report_steal_arguments(boot);
  } else if (plays(boot, "steal")) {
    while (id != 0) {
    }
    report_steal();
  } else if (plays(boot, "turns")) {
    take_turns(id);
  } else if (plays(boot, "registers")) {
    keep_registers(id, count);
  } else if (plays(boot, "misaligned-block")) {
    pvlab_out32(PVLAB_PORT_HYPERCALL, (uint32_t)boot->free_start + 8);
  } else if (plays(boot, "block-outside-ram")) {
    pvlab_out32(PVLAB_PORT_HYPERCALL, (uint32_t)boot->ram_bytes);
  } else {
    no_such_scenario();
  }
}
