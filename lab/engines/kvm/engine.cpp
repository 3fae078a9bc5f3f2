#include "engine.hpp"

#include <algorithm>
#include <map>

#include "code_places.hpp"
#include "lab/experiment/measure/recording.hpp"
#include "lab/experiment/stalls/review.hpp"
#include "vmm/kvm/running_vms.hpp"

namespace pvlab::kvm {
namespace {

// Every figure that joins the guest's log with the host's would be wrong otherwise.
void require_shared_clock(const Recording& recording) {
  if (recording.window.length() == 0ns) {
    return;
  }
  constexpr Nanos tolerance = 100us;
  const Ticks latest = recording.scale.reading_at(recording.window.start + tolerance);
  for (const ExperimentMemory& memory : recording.experiments) {
    for (const CpuId cpu : IdRange<CpuId>(recording.shape.vcpus_per_vm)) {
      const Ticks ready_at = memory.track(cpu, Context::task).ready_at;
      if (ready_at < recording.scale.origin || ready_at > latest) {
        throw HostError(
            "the guest's TSC does not agree with the host's, so its times cannot be trusted. Use a "
            "host whose clock source is tsc, or `--engine native`.");
      }
    }
  }
}

bool may_move_vcpus(const Config& config) {
  return config.scheduler == SchedulerKind::vmm && !config.pinned && config.cpus.size() > 1 &&
         config.shape.total_vcpus() > config.cpus.size();
}

// A user's lock has an image of its own for each workload, in which addresses differ.
bool share_image(const VmProgram& a, const VmProgram& b) {
  return a.lock.own == b.lock.own && (!a.lock.own || a.workload.name == b.workload.name);
}

void locate_in_each_image(Config& config, const IdVector<VmId, ElfImage>& images,
                          const IdVector<VmId, Vm>& vms) {
  if (std::ranges::all_of(config.programs, [&](const VmProgram& program) {
        return share_image(program, config.programs.front());
      })) {
    locate_places(config.preemptions, images.front(), vms.front().memory());
    return;
  }
  std::map<VmId, std::vector<PreemptionPlan>> by_vm;
  for (PreemptionPlan& plan : config.preemptions) {
    if (plan.target != PreemptionTarget::at) {
      continue;
    }
    if (!plan.vm) {
      throw InputError("--preempt: these VMs run different images. Give at: its VM with vm=N.");
    }
    std::vector<PreemptionPlan>& so_far = by_vm[*plan.vm];
    so_far.push_back(plan);
    locate_places(so_far, images[*plan.vm], vms[*plan.vm].memory());
    plan = so_far.back();
  }
}

RunResult run_as_configured(const Config& config, const RunHooks& hooks) {
  IdVector<VmId, ElfImage> images;
  IdVector<VmId, RamLayout> layouts;
  for (const VmId id : IdRange<VmId>(config.shape.vms)) {
    images.push_back(config.image && !images.empty() ? images.front() : image_of(config, id));
    layouts.push_back(lay_out_ram(config, images[id]));
  }
  const Device device(config.kvm_device);
  IdVector<VmId, Vm> vms;
  IdVector<VmId, VmAttachment> attached;
  IdVector<VmId, ExperimentMemory> experiments;
  vms.reserve(config.shape.vms);
  for (const VmId id : IdRange<VmId>(config.shape.vms)) {
    Vm& vm = vms.emplace_back(device, VmSettings{layouts[id].ram_bytes, config.shape.vcpus_per_vm,
                                                 config.hidden.has(Feature::hypervisor)});
    attached.push_back(boot(vm, id, config, images[id], layouts[id]));
    if (attached[id].experiment) {
      experiments.push_back(*attached[id].experiment);
    }
  }

  Config located = config;
  locate_in_each_image(located, images, vms);
  RunningVms running(located, vms, std::move(attached), hooks.make_hypervisor);
  const Outcome outcome = running.run(hooks);

  Recording recording = recording_of(running.hypervisor(), std::move(experiments));
  recording.sees_preemption = config.scheduler == SchedulerKind::vmm;
  for (const VcpuId id : recording.accounts.ids()) {
    recording.accounts[id].times = running.times_of(id);
  }
  require_shared_clock(recording);
  RunResult result = measure(config, recording);
  review(result, recording, &running.hypervisor().journal());
  result.noise = running.noise();
  add_verdict(result, outcome, running.hypervisor(),
              {[&](VcpuId id) {
                 return describe_place(images[config.shape.vm_of(id)], running.registers(id).rip);
               },
               [&](VcpuId id) {
                 return describe_registers_and_code(running.registers(id),
                                                    images[config.shape.vm_of(id)],
                                                    vms[config.shape.vm_of(id)].memory());
               }});
  return result;
}

RunResult run_pinned_if_needed(const Config& config, const RunHooks& hooks) {
  if (!may_move_vcpus(config) || moves_vcpus_quickly(config.kvm_device)) {
    return run_as_configured(config, hooks);
  }
  Config pinned = config;
  pinned.pinned = true;
  RunResult result = run_as_configured(pinned, hooks);
  result.warnings.emplace_back(
      "vCPUs were pinned, because this host's KVM takes milliseconds to move one between threads. "
      "Linux 6.13 and later move them at once; --pin silences this.");
  return result;
}

// Finding out boots four VMs, so it is done once.
bool runs_in_emulated_ring0(const Config& config) {
  if (config.ring != 0) {
    return false;
  }
  static const bool emulated = examine(config.kvm_device).emulates_ring0();
  return emulated;
}

}  // namespace

RunResult run(const Config& config, const RunHooks& hooks) {
  if (std::ranges::count(config.preemptions, PreemptionTarget::at, &PreemptionPlan::target) != 0 &&
      runs_in_emulated_ring0(config)) {
    throw HostError(
        "--preempt at: needs int3, which this host's KVM lacks in its emulated ring 0. Leave out "
        "--ring 0.");
  }
  RunResult result = run_pinned_if_needed(config, hooks);
  if (!config.image && runs_in_emulated_ring0(config)) {
    result.warnings.emplace_back(
        "this host's KVM emulates ring 0, so these figures measure its emulator and not the "
        "guest. Leave out --ring 0.");
  }
  return result;
}

}  // namespace pvlab::kvm
