#include "diagnosis.hpp"

#include <fmt/core.h>

namespace pvlab {
namespace {

class Diagnosis {
 public:
  Diagnosis(RunResult& result, const Hypervisor& hypervisor, const VcpuInspector& inspector)
      : result_(result),
        shape_(result.config.shape),
        hypervisor_(hypervisor),
        inspector_(inspector) {}

  // False if the VM has not failed.
  bool blame(VmId vm) {
    const std::optional<VmEnd>& end = hypervisor_.end_of(vm);
    if (!end) {
      return false;
    }
    if (end->kind == VmEnd::Kind::crashed) {
      fail(RunStatus::crash, fmt::format("{} crashed{}: {}\n{}", name(end->vcpu), at(end->vcpu),
                                         end->cause, inspector_.details(end->vcpu)));
    } else if (end->kind == VmEnd::Kind::deadlocked) {
      hang("the guest hangs: no vCPU can run, and nothing can wake one", vm);
      if (!result_.config.image) {
        result_.liveness = Liveness::deadlocked;
      }
    } else {
      result_.guest_exit_code = end->exit_code;
      if (end->exit_code == 0) {
        return false;
      }
      fail(RunStatus::failed,
           fmt::format("the guest exited with code {} on {}", end->exit_code, name(end->vcpu)));
    }
    return true;
  }

  // Lists the vCPUs of `only`, or of every VM that has not ended. Neighbours in one place share a
  // line.
  void hang(std::string text, std::optional<VmId> only = std::nullopt) {
    const auto state = [&](VcpuId id) { return hypervisor_.describe_state(id) + at(id); };
    for (const VmId vm : IdRange<VmId>(shape_.vms)) {
      if (only ? vm != *only : hypervisor_.end_of(vm).has_value()) {
        continue;
      }
      for (u32 cpu = 0; cpu < shape_.vcpus_per_vm; ++cpu) {
        const VcpuId first = shape_.vcpu(vm, CpuId{cpu});
        const std::string description = state(first);
        u32 last = cpu;
        while (last + 1 < shape_.vcpus_per_vm &&
               state(shape_.vcpu(vm, CpuId{last + 1})) == description) {
          ++last;
        }
        // Short lists name every vCPU.
        last = shape_.vcpus_per_vm <= 16 ? cpu : last;
        text += fmt::format("\n  {}{}: {}", name(first),
                            last == cpu ? "" : fmt::format(" to {}", last), description);
        cpu = last;
      }
    }
    fail(RunStatus::hang, std::move(text));
  }

 private:
  void fail(RunStatus status, std::string text) {
    while (text.ends_with('\n')) {
      text.pop_back();
    }
    result_.status = status;
    result_.settling.reset();
    result_.failure = std::move(text);
  }

  [[nodiscard]] std::string name(VcpuId id) const {
    return fmt::format("{}vCPU {}",
                       shape_.vms > 1 ? fmt::format("VM {}, ", number(shape_.vm_of(id))) : "",
                       number(shape_.cpu_of(id)));
  }

  [[nodiscard]] std::string at(VcpuId id) const {
    const std::string place = inspector_.place(id);
    return place.empty() ? "" : " at " + place;
  }

  RunResult& result_;
  VmShape shape_;
  const Hypervisor& hypervisor_;
  const VcpuInspector& inspector_;
};

}  // namespace

void diagnose(RunResult& result, StopReason stop_reason, const Hypervisor& hypervisor,
              const VcpuInspector& inspector) {
  if (result.status == RunStatus::violation) {
    return;
  }
  Diagnosis diagnosis(result, hypervisor, inspector);
  bool all_ended = true;
  for (const VmId vm : IdRange<VmId>(result.config.shape.vms)) {
    if (diagnosis.blame(vm)) {
      return;
    }
    all_ended &= hypervisor.end_of(vm).has_value();
  }
  if (all_ended) {
    return;
  }
  result.guest_exit_code.reset();
  const double timeout = in_seconds(result.config.timeout);
  if (result.status == RunStatus::hang) {
    diagnosis.hang(result.failure);
  } else if (stop_reason == StopReason::interrupted) {
    result.status = RunStatus::interrupted;
  } else if (stop_reason == StopReason::boot_timed_out) {
    diagnosis.hang(fmt::format(
        "the guest had not booted after {:g} s. Raise --timeout if it needs longer", timeout));
  } else if (result.config.image) {
    diagnosis.hang(fmt::format(
        "the guest had not exited after {:g} s. Raise --timeout if it needs longer", timeout));
  }
}

}  // namespace pvlab
