/* What a guest finds when it starts. */
#include "scenario.h"

struct Arrival {
  uint64_t times;
  uint64_t count;
  uint64_t stack;
  uint64_t local;
};

extern char _end[];

static struct Arrival arrivals[PVLAB_MAX_VCPUS];
static uint64_t arrived;
static volatile uint64_t data = 1234;
static volatile uint64_t bss[1 << 16];
static _Thread_local volatile uint64_t local_data = 1000;
static _Alignas(256) _Thread_local volatile uint64_t local_bss;

static void report_boot_info(const BootInfo* boot) {
  report("version", boot->version);
  report("size", boot->size);
  report("hypervisor", boot->hypervisor);
  report("vm_id", boot->vm_id);
  report("vcpu_count", boot->vcpu_count);
  report("node_count", boot->node_count);
  report("tsc_hz", boot->tsc_hz);
  report("ram_bytes", boot->ram_bytes);
  report("seed", boot->seed);
  report("experiment", boot->experiment);
  for (uint32_t vcpu = 0; vcpu < boot->vcpu_count; ++vcpu) {
    report("node", ((const uint8_t*)boot->vcpu_nodes)[vcpu]);
  }
}

static void print_arguments(const BootInfo* boot) {
  for (uint64_t index = 0; index < boot->argc; ++index) {
    pvlab_print(argument(boot, index));
    pvlab_print("|");
  }
  pvlab_print(argument(boot, boot->argc) == 0 ? "null" : "more");
}

/* The last to arrive speaks for all, so that nobody waits and no lines mix. */
static void report_arrivals(uint64_t id, uint64_t count, uint64_t stack) {
  local_data += id;
  local_bss += id;
  __atomic_fetch_add(&arrivals[id].times, 1, __ATOMIC_RELAXED);
  arrivals[id].count = count;
  arrivals[id].stack = stack;
  arrivals[id].local = local_data + local_bss;
  if (__atomic_add_fetch(&arrived, 1, __ATOMIC_ACQ_REL) != count) {
    return;
  }
  for (uint64_t vcpu = 0; vcpu < count; ++vcpu) {
    report("times", arrivals[vcpu].times);
    report("count", arrivals[vcpu].count);
    report("stack", arrivals[vcpu].stack);
    report("local", arrivals[vcpu].local);
  }
  report("local_address", (uint64_t)&local_bss);
}

/* Returns the bits that were set before. */
static uint64_t fill(volatile uint64_t* word, const volatile uint64_t* end) {
  uint64_t found = 0;
  for (; word < end; ++word) {
    found |= *word;
    *word = ~(uint64_t)0;
  }
  return found;
}

static void report_memory(const BootInfo* boot) {
  report("bss", fill(bss, bss + sizeof bss / sizeof *bss));
  report("free", fill((uint64_t*)boot->free_start, (uint64_t*)boot->free_end));
  report("data", data++);
  report("local", local_data);
  report("image_end", (uint64_t)_end);
  report("free_start", boot->free_start);
  report("free_end", boot->free_end);
  report("last_byte", ((volatile uint8_t*)boot->ram_bytes)[-1] = 1);
}

static void report_cpu(void) {
  uint16_t code_segment = 0;
  uint64_t flags = 0;
  __asm__ volatile("mov %%cs, %0" : "=r"(code_segment));
  __asm__ volatile("pushfq; pop %0" : "=r"(flags));
  report("ring", code_segment & 3);
  report("direction_flag", flags >> 10 & 1);
}

static void report_sse(void) {
  int64_t root = 0;
  uint32_t mxcsr = 0;
  uint16_t x87_control = 0;
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(x87_control));
  __asm__ volatile("cvtsi2sd %1, %%xmm0; sqrtsd %%xmm0, %%xmm0; cvttsd2si %%xmm0, %0"
                   : "=r"(root)
                   : "r"((int64_t)145));
  report("root", root);
  report("mxcsr", mxcsr);
  report("x87_control", x87_control);
}

static void use_console(void) {
  static const char raw[] = {'a', 0, '\xff', '\r', '\n'};
  const char* next = raw;
  uint64_t left = sizeof raw;
  uint8_t status = 0;
  __asm__ volatile("rep outsb" : "+S"(next), "+c"(left) : "d"(PVLAB_PORT_CONSOLE) : "memory");
  __asm__ volatile("inb %%dx, %0" : "=a"(status) : "d"(PVLAB_PORT_CONSOLE_STATUS));
  pvlab_print((status & 0x20) != 0 ? "ready" : "busy");
}

void _start(uint64_t id, uint64_t count, const BootInfo* boot) {
  if (plays(boot, "arrivals")) {
    /* The frame starts one push below the stack pointer at entry. */
    report_arrivals(id, count, (uint64_t)__builtin_frame_address(0) + 8);
  } else if (id != 0) {
    return;
  } else if (plays(boot, "info")) {
    report_boot_info(boot);
  } else if (plays(boot, "arguments")) {
    print_arguments(boot);
  } else if (plays(boot, "memory")) {
    report_memory(boot);
  } else if (plays(boot, "cpu")) {
    report_cpu();
  } else if (plays(boot, "sse")) {
    report_sse();
  } else if (plays(boot, "console")) {
    use_console();
  } else {
    no_such_scenario();
  }
}
