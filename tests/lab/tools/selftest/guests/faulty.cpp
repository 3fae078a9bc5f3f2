// The selftest guest on a runtime that breaks the rule named by a fourth argument. The faults are
// specialisations, which must come before the programs that use them.
#include "guest/runtime/bare_machine.hpp"
#include "guest/runtime/text.hpp"

extern "C" void entry_spoiling_register(), entry_spoiling_sse(), entry_spoiling_flags(),
    entry_spoiling_red_zone();
asm(R"(
  .text
entry_spoiling_register: mov $0, %r11; jmp pvlab_interrupt_entry
entry_spoiling_sse: pxor %xmm15, %xmm15; jmp pvlab_interrupt_entry
entry_spoiling_flags: cld; jmp pvlab_interrupt_entry
entry_spoiling_red_zone: movq $0, 8(%rsp); jmp pvlab_interrupt_entry
)");

namespace {

const char* fault = "";
bool has_fault(const char* name) { return pvlab::guest::same_text(fault, name); }

// The same machine and storage under another name, which reaches the unspecialised code.
struct Sound : pvlab::guest::BareMachine {};

}  // namespace

namespace pvlab::abi {

template <>
bool post_action<guest::BareMachine>(pvlab_mailbox& mailbox, uint32_t action_bits) {
  return post_action<Sound>(mailbox, action_bits) || has_fault("always-calls");
}

template <>
uint32_t take_actions<guest::BareMachine>(pvlab_mailbox& mailbox) {
  if (has_fault("exits-to-acknowledge")) {
    Sound::out(PVLAB_PORT_IPI_CLEAR, 0);
  }
  return take_actions<Sound>(mailbox);
}

}  // namespace pvlab::abi

namespace pvlab::guest {

template <>
void Ipi<BareMachine>::enable() {
  u64 entry = BareMachine::interrupt_entry<&Ipi::handle_interrupt>();
  const auto use_if = [&](const char* name, void (*spoiler)()) {
    entry = has_fault(name) ? reinterpret_cast<u64>(spoiler) : entry;
  };
  use_if("spoils-a-register", &entry_spoiling_register);
  use_if("spoils-sse", &entry_spoiling_sse);
  use_if("spoils-flags", &entry_spoiling_flags);
  use_if("spoils-red-zone", &entry_spoiling_red_zone);
  BareMachine::call(PVLAB_CALL_SET_IPI_HANDLER, BareMachine::address_of(&own_mailbox()) + 1, entry);
}

template <>
void Ipi<BareMachine>::send(const Targets& targets, IpiAction action) {
  const u32 window = has_fault("one-call-per-target") ? 1
                     : has_fault("aligned-windows")   ? u32{PVLAB_IPI_BITMAP_BITS}
                                                      : BareMachine::max_cpus;
  if (!is_paravirtual()) {
    Ipi<Sound>::send(targets, action);
    return;
  }
  const bool was_masked = mask();
  for (u32 index = 0; index < BareMachine::max_cpus / window; ++index) {
    Targets part;
    targets.for_each([&](CpuId target) {
      if (number(target) / window == index) {
        part.add(target);
      }
    });
    send_by_hypercall(part, action);
  }
  restore(was_masked);
}

template <>
void RemoteCall<BareMachine>::wait_for(Request& request) {
  if (!has_fault("never-awaits-calls")) {
    await<Spinning<BareMachine>>(request.unfinished, Order::acquire, is_zero);
  }
}

template <>
void StealTime<BareMachine>::disable() {
  if (!has_fault("keeps-record-offline")) {
    StealTime<Sound>::disable();
  }
}

template <>
u64 StealTime<BareMachine>::read_ns(CpuId cpu) {
  return has_fault("ignores-version") ? BareMachine::read(record(cpu).steal)
                                      : StealTime<Sound>::read_ns(cpu);
}

}  // namespace pvlab::guest

#include "guest/selftest/racing_sender.hpp"

namespace pvlab::abi {

template <>
uint32_t take_actions<guest::selftest::SendAfterSwap>(pvlab_mailbox& mailbox) {
  using Memory = guest::selftest::SendAfterSwap;
  struct SoundMemory : Memory {};
  if (!has_fault("swaps-first")) {
    return take_actions<SoundMemory>(mailbox);
  }
  const uint32_t actions = Memory::exchange(mailbox.actions, 0, Order::seq_cst);
  Memory::store(mailbox.pending, 0, Order::relaxed);
  return actions;
}

}  // namespace pvlab::abi

#include "guest/selftest/programs.hpp"

void guest_main(const pvlab_boot_info& boot) {
  using namespace pvlab::guest;
  fault = selftest::argument(boot, 4);
  selftest::run_named_program(boot);
  if (has_fault("ends-with-inbox-open")) {
    BareMachine::out(PVLAB_PORT_VCPU_DONE, 0);
  }
}
