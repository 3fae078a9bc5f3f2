/* Steal time and PV IPIs from docs/guest-abi.md alone, without pvlab's headers. vCPU 0 interrupts
 * all the others, which only spin, and then prints how much time was stolen from each.
 *
 *     pvlab run ping.elf --vcpus 4 --pcpus 1
 */
#include <stdatomic.h>
#include <stdint.h>

enum { PORT_EXIT = 0xf4, PORT_CONSOLE = 0x3f8, PORT_HYPERCALL = 0x500 };
enum { CALL_FEATURES = 0, CALL_SEND_IPI = 1, CALL_STEAL_TIME = 2, CALL_SET_IPI_HANDLER = 16 };
enum { MAX_VCPUS = 256, IPI_WINDOW = 128, ACTION_PING = 1 << 0, ROUNDS = 3 };

struct boot_info {
  uint32_t version, size, hypervisor; /* the rest is not needed here */
};

struct call {
  _Alignas(64) uint64_t number;
  int64_t result;
  uint64_t args[6];
};

struct steal_record {
  _Alignas(64) _Atomic uint64_t steal;
  _Atomic uint32_t version;
};

struct mailbox {
  _Alignas(64) _Atomic uint32_t actions;
  _Atomic uint8_t pending, masked;
};

static struct steal_record records[MAX_VCPUS];
static struct mailbox mailboxes[MAX_VCPUS];
static _Thread_local struct mailbox* own_mailbox;
static _Atomic uint64_t answers;

static void out(uint16_t port, uint32_t value) {
  __asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

static int64_t hypercall(uint64_t number, uint64_t arg0, uint64_t arg1, uint64_t arg2) {
  struct call call = {.number = number, .args = {arg0, arg1, arg2}};
  __asm__ volatile("outl %k0, %1" : : "a"(&call), "d"((uint16_t)PORT_HYPERCALL) : "memory");
  return call.result;
}

static void print(const char* text) {
  for (; *text != 0; ++text) {
    out(PORT_CONSOLE, (uint8_t)*text);
  }
}

static void print_number(uint64_t number) {
  if (number >= 10) {
    print_number(number / 10);
  }
  out(PORT_CONSOLE, (uint32_t)('0' + number % 10));
}

static uint64_t read_steal(struct steal_record* record) {
  for (;;) {
    const uint32_t version = record->version;
    const uint64_t steal = record->steal;
    if (version % 2 == 0 && version == record->version) {
      return steal;
    }
  }
}

void on_ipi(void) {
  do {
    own_mailbox->masked = 1;
    own_mailbox->pending = 0; /* first, or it could wipe out the next sender's interrupt */
    if (atomic_exchange(&own_mailbox->actions, 0) & ACTION_PING) {
      ++answers;
    }
    own_mailbox->masked = 0;
  } while (own_mailbox->pending);
}

void ipi_entry(void);
__asm__(
    ".pushsection .text\n"
    "ipi_entry:\n"
    "  pushfq\n"
    "  .irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp\n"
    "  push %\\r\n"
    "  .endr\n"
    "  mov %rsp, %rbp\n"
    "  sub $512, %rsp\n"
    "  and $-16, %rsp\n"
    "  fxsave64 (%rsp)\n"
    "  cld\n"
    "  call on_ipi\n"
    "  fxrstor64 (%rsp)\n"
    "  mov %rbp, %rsp\n"
    "  .irp r, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
    "  pop %\\r\n"
    "  .endr\n"
    "  popfq\n"
    "  ret $128\n"
    ".popsection");

static void ping_all_but_first(uint64_t vcpu_count) {
  for (uint64_t base = 1; base < vcpu_count; base += IPI_WINDOW) {
    uint64_t bitmap[2] = {0, 0};
    for (uint64_t bit = 0; bit < IPI_WINDOW && base + bit < vcpu_count; ++bit) {
      if (atomic_fetch_or(&mailboxes[base + bit].actions, ACTION_PING) == 0) {
        bitmap[bit / 64] |= UINT64_C(1) << bit % 64;
      }
    }
    hypercall(CALL_SEND_IPI, bitmap[0], bitmap[1], base);
  }
}

static void await_round(uint64_t round, uint64_t vcpu_count) {
  while (answers < round * (vcpu_count - 1)) {
    __builtin_ia32_pause();
  }
}

static int is_offered(const struct boot_info* boot, int call) {
  return boot->hypervisor != 0 && (hypercall(CALL_FEATURES, 0, 0, 0) >> call & 1);
}

void _start(uint64_t vcpu, uint64_t vcpu_count, const struct boot_info* boot) {
  if (is_offered(boot, CALL_STEAL_TIME)) {
    hypercall(CALL_STEAL_TIME, (uintptr_t)&records[vcpu] + 1, 0, 0);
  }
  own_mailbox = &mailboxes[vcpu];
  hypercall(CALL_SET_IPI_HANDLER, (uintptr_t)own_mailbox + 1, (uintptr_t)ipi_entry, 0);
  if (vcpu != 0) {
    await_round(ROUNDS, vcpu_count);
    return;
  }

  if (!is_offered(boot, CALL_SEND_IPI)) {
    print("this host offers no PV IPIs\n");
    out(PORT_EXIT, 1);
  }
  for (uint64_t round = 1; round <= ROUNDS; ++round) {
    ping_all_but_first(vcpu_count);
    await_round(round, vcpu_count);
  }
  print_number(answers);
  print(" pings answered\n");
  for (uint64_t each = 0; each < vcpu_count; ++each) {
    print("vCPU ");
    print_number(each);
    print(": ");
    print_number(read_steal(&records[each]) / 1000);
    print(" us stolen\n");
  }
  out(PORT_EXIT, 0);
}
