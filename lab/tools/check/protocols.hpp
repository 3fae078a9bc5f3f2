// Scenarios for the guest's drivers and the protocols in hypercalls/. `M` is a CheckMachine.
#pragma once

#include "check_machine.hpp"
#include "search.hpp"

namespace pvlab::check {

// CPU 0 stands for the host, and updates a record twice while the others read it.
template <class M>
class StealRecordCheck {
 public:
  static Subject subject() {
    return {"steal-record",
            false,
            {{.name = "reader", .summary = "two updates against one reader", .run = run},
             {.name = "readers", .summary = "and against two", .cpus = 3, .run = run}}};
  }

 private:
  using Driver = guest::StealTime<M>;
  static constexpr u64 updates = 2;
  static constexpr u64 amount = 1000;

  // Plain data written before each update. Reading it shows whether the update was ordered.
  struct Witness {
    std::array<u64, updates> before_update;
  };

  static void run(CpuId cpu) {
    pvlab_steal_record& record = Driver::record(CpuId{0});
    auto& witness = M::template per_vm<Witness>().before_update;
    if (cpu == CpuId{0}) {
      for (u64& entry : witness) {
        M::write(entry, 1);
        abi::add_steal<M>(record, amount);
      }
      return;
    }
    const abi::StealReading first = abi::try_read_steal<M>(record);
    if (first.consistent && first.nanoseconds != first.version / 2 * amount) {
      model().fail(Fault::assertion, "a reading that passed as consistent pairs version " +
                                         std::to_string(first.version) + " with steal " +
                                         std::to_string(first.nanoseconds) + ".");
    }
    // Whoever sees a value, consistent or not, must also see the odd version stored before it.
    if (first.nanoseconds != 0) {
      M::read(witness.at(first.nanoseconds / amount - 1));
    }
    if (Driver::read_ns(CpuId{0}) < first.nanoseconds) {
      model().fail(Fault::assertion, "steal time went backwards.");
    }
  }
};

// Senders post actions to CPU 0, which sleeps until it has handled them all.
template <class M>
class MailboxCheck {
 public:
  static Subject subject() {
    Subject result{"ipi-mailbox",
                   false,
                   {{"sender", "one sender, two actions", 2},
                    {"senders", "two senders, three actions", 3},
                    {"port", "the same with --hide ipi", 3},
                    {"calls", "two CPUs call each other, and wait", 2}}};
    for (Scenario& scenario : result.scenarios) {
      scenario.prepare = prepare;
      scenario.run = scenario.name == "calls" ? call_each_other : run;
      if (scenario.name == "port") {
        scenario.hidden.add(Feature::ipi);
      }
    }
    return result;
  }

 private:
  using Ipi = guest::Ipi<M>;
  static constexpr u32 first_action = static_cast<u32>(guest::IpiAction::first_free);

  struct Messages {
    std::array<u64, 3> payload;
    u32 handled;
    u32 returned;
  };
  static Messages& messages() { return M::template per_vm<Messages>(); }

  static void prepare(CpuId /*cpu*/) {
    Ipi::enable();
    guest::RemoteCall<M>::install();
    guest::RemoteCall<M>::open();
    Ipi::on(guest::IpiAction{first_action}, [] { receive(0); });
    Ipi::on(guest::IpiAction{first_action + 1}, [] { receive(1); });
    Ipi::on(guest::IpiAction{first_action + 2}, [] { receive(2); });
  }

  static void receive(u64 message) {
    // The port device is the host's, and orders nothing that the checker could follow.
    if (M::vm_state().offers(PVLAB_CALL_SEND_IPI)) {
      M::read(messages().payload.at(message));
    }
    const u32 bit = 1U << message;
    if ((M::fetch_or(messages().handled, bit, Order::relaxed) & bit) != 0) {
      model().fail(Fault::assertion, "an action that was sent once was handled twice.");
    }
  }

  static void send(u32 message) {
    M::write(messages().payload.at(message), 1);
    Ipi::send(typename Ipi::Targets(CpuId{0}), guest::IpiAction{first_action + message});
  }

  static void run(CpuId cpu) {
    if (cpu == CpuId{1}) {
      send(0);
    }
    if (cpu != CpuId{0}) {
      return send(number(cpu));
    }
    const u32 all = (1U << M::vm_state().boot->vcpu_count) - 1;
    for (bool is_done = false; !is_done;) {
      const bool was_masked = Ipi::mask();
      is_done = M::load(messages().handled, Order::relaxed) == all;
      if (!is_done) {
        M::call(PVLAB_CALL_WAIT);
      }
      Ipi::restore(was_masked);
    }
  }

  static void call_each_other(CpuId cpu) {
    u64& payload = messages().payload.at(number(cpu));
    M::write(payload, 1);
    const auto answer = [](u64 caller) { M::write(messages().payload.at(caller), 2); };
    guest::RemoteCall<M>::on(typename Ipi::Targets(CpuId{1 - number(cpu)}), answer, number(cpu),
                             guest::Completion::wait);
    if (M::read(payload) != 2) {
      model().fail(Fault::assertion, "a remote call returned before its function had run.");
    }
    // A CPU that has finished takes no more interrupts.
    M::fetch_add(messages().returned, 1, Order::relaxed);
    await<guest::Spinning<M>>(messages().returned, Order::relaxed, [](u32 n) { return n == 2; });
  }
};

std::vector<Subject> protocol_subjects();

}  // namespace pvlab::check
