// Times one of the hypervisor's services from inside, for `pvlab calibrate`.
#include "exercise.hpp"
#include "guest/runtime/bare_machine.hpp"

namespace pvlab::guest {
namespace {

using M = BareMachine;

constexpr u32 step_count = 201;
using Samples = std::array<u64, step_count>;

Isolated<u64> target_ready;
Isolated<u64> target_ran_at;
std::array<pvlab_mailbox, 2> mailboxes;

void note_arrival() { M::store(target_ran_at.value, M::now().count, Order::release); }

void on_ipi() {
  note_arrival();
  pvlab_mailbox& mailbox = mailboxes[number(M::cpu())];
  M::write(mailbox.pending, 0);
  M::write(mailbox.masked, 0);
}

u64 await_nonzero(const u64& word) {
  while (M::load(word, Order::acquire) == 0) {
    cpu_relax();
  }
  return M::load(word, Order::acquire);
}

u64 median(const Samples& samples) {
  u64 least = ~u64{0};
  for (const u64 candidate : samples) {
    u32 not_above = 0;
    for (const u64 other : samples) {
      not_above += other <= candidate ? 1 : 0;
    }
    least = not_above > step_count / 2 && candidate < least ? candidate : least;
  }
  return least;
}

void print_digits(u64 value) {
  if (value >= 10) {
    print_digits(value / 10);
  }
  pvlab_out8(PVLAB_PORT_CONSOLE, static_cast<u8>('0' + value % 10));
}

void step(Exercise exercise) {
  switch (exercise) {
    case Exercise::call:
      M::call(PVLAB_CALL_FEATURES);
      break;
    case Exercise::self_ipi:
      M::call(PVLAB_CALL_SEND_IPI, 0b01);
      break;
    case Exercise::hand_over:
      M::call(PVLAB_CALL_KICK, 1);
      M::call(PVLAB_CALL_WAIT);
      break;
    case Exercise::ipi:
      M::call(PVLAB_CALL_SEND_IPI, 0b10);
      break;
    case Exercise::wake:
      M::call(PVLAB_CALL_KICK, 1);
      break;
  }
}

[[noreturn]] void lead(Exercise exercise, const pvlab_boot_info& boot) {
  const bool is_remote = exercise == Exercise::ipi || exercise == Exercise::wake;
  // Long enough for the target to be back in its loop, or for its pCPU to fall asleep.
  const Ticks settling{boot.tsc_hz / 4000};
  Samples own{};
  Samples until_target{};
  if (is_remote) {
    await_nonzero(target_ready.value);
  }
  for (u32 i = 0; i < step_count; ++i) {
    M::store(target_ran_at.value, 0, Order::seq_cst);
    for (const Ticks since = M::now(); is_remote && M::now() - since < settling;) {
      cpu_relax();
    }
    const Ticks start = M::now();
    step(exercise);
    own[i] = (M::now() - start).count;
    if (is_remote) {
      const u64 arrival = await_nonzero(target_ran_at.value);
      until_target[i] = arrival > start.count ? arrival - start.count : 0;
    }
  }
  print_digits(median(own));
  pvlab_print(" ");
  print_digits(median(until_target));
  pvlab_exit(0);
}

[[noreturn]] void follow(Exercise exercise) {
  M::store(target_ready.value, 1, Order::release);
  for (;;) {
    if (exercise == Exercise::ipi) {
      work_loop(1000);
      continue;
    }
    M::call(PVLAB_CALL_WAIT);
    note_arrival();
    if (exercise == Exercise::hand_over) {
      M::call(PVLAB_CALL_KICK, 0);
    }
  }
}

}  // namespace
}  // namespace pvlab::guest

void guest_main(const pvlab_boot_info& boot) {
  using namespace pvlab;
  using namespace pvlab::guest;
  const Exercise exercise{M::pointer<const char*>(boot.argv)[1][0]};
  M::call(PVLAB_CALL_SET_IPI_HANDLER, M::address_of(&mailboxes[number(M::cpu())]) + 1,
          M::interrupt_entry<on_ipi>());
  if (M::cpu() == CpuId{0}) {
    lead(exercise, boot);
  }
  follow(exercise);
}
