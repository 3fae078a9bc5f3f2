// Turns KVM's exits into the hypervisor's terms. The hypervisor is locked.
#include <fmt/core.h>

#include <cstring>

#include "serial_port.hpp"
#include "vmm.hpp"

namespace pvlab::kvm {
namespace {

constexpr std::size_t console_batch_bytes = 4096;

}  // namespace

void Vmm::handle(const Exit& exit, Instant time) {
  if (exit.bad_upcall_stack) {
    hypervisor_->crash(exit.vcpu, "an IPI arrived while RSP pointed outside RAM", time);
  } else if (exit.end == GuestEntry::interrupted && time >= exit.deadline) {
    hypervisor_->timer_exit(exit.vcpu, {exit.deadline, time});
  } else if (exit.end == GuestEntry::interrupted) {
    hypervisor_->count_exit(exit.vcpu, ExitReason::interrupt, time);
  } else if (exit.end == GuestEntry::exited) {
    const kvm_run& state = vcpu_of(exit.vcpu).state();
    if (state.exit_reason == KVM_EXIT_IO) {
      handle_port(exit.vcpu, time);
    } else if (state.exit_reason == KVM_EXIT_HLT) {
      hypervisor_->halt_instruction(exit.vcpu, time);
    } else {
      hypervisor_->crash(exit.vcpu, describe_fatal_exit(state), time);
    }
  }
}

void Vmm::handle_port(VcpuId id, Instant time) {
  const Vcpu& vcpu = vcpu_of(id);
  const auto& io = vcpu.state().io;
  if (SystemArea::is_in_stub(GuestAddress{vcpu.registers().rip})) {
    Vm& vm = vm_of(id);
    Trap trap = vm.system().trap_of(vcpu);
    if (const GuestAddress int3{number(trap.registers.rip) - 1};
        trap.exception.vector == breakpoint_vector && hypervisor_->breakpoint(id, int3, time)) {
      vm.system().return_to(vcpu, int3);
      return;
    }
    trace_back_system_call(trap.exception, trap.registers, vm.memory());
    notes_[id].at_exception = trap.registers;
    hypervisor_->crash(id, describe_exception(trap.exception, trap.registers, vm.memory()), time);
    return;
  }
  if (is_serial_port(io.port)) {
    handle_serial_port(id, time);
    return;
  }
  // One call may take the vCPU off its pCPU, so a second in the same exit has no meaning.
  if (io.count != 1) {
    hypervisor_->crash(
        id, fmt::format("string I/O on port {:#x}; only the console takes that", io.port), time);
    return;
  }
  const std::span<std::byte> data = vcpu.io_data();
  const bool is_write = io.direction == KVM_EXIT_IO_OUT;
  if (is_write) {
    if (io.port == PVLAB_PORT_PROBE) {
      notes_[id].first_probe = std::min(notes_[id].first_probe, time);
    }
    u32 value = 0;
    std::memcpy(&value, data.data(), data.size());
    if (hypervisor_->write_port(id, io.port, value, time)) {
      return;
    }
  } else if (const std::optional<u32> value = hypervisor_->read_port(id, io.port, time)) {
    std::memcpy(data.data(), &*value, data.size());
    return;
  }
  hypervisor_->crash(id,
                     fmt::format("a {} port {:#x}, where there is no device; docs/guest-abi.md "
                                 "lists the ports",
                                 is_write ? "write to" : "read from", io.port),
                     time);
}

void Vmm::handle_serial_port(VcpuId id, Instant time) {
  const auto& io = vcpu_of(id).state().io;
  const std::span<std::byte> data = vcpu_of(id).io_data();
  hypervisor_->count_exit(id, ExitReason::console, time);
  if (!answer_unless_text(vcpu_of(id))) {
    for (std::size_t offset = 0; offset < data.size(); offset += io.size) {
      consoles_[settings_.shape.vm_of(id)].push_back(static_cast<char>(data[offset]));
    }
    if ((console_backlog_ += io.count) >= console_batch_bytes) {
      wake_caller();
    }
  }
}

}  // namespace pvlab::kvm
