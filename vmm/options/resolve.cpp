#include "resolve.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "preemption_spec.hpp"
#include "programs.hpp"
#include "selection.hpp"
#include "spec.hpp"
#include "text.hpp"

namespace pvlab {
namespace {

// Those defaults that Config's own initialisers cannot give.
TextOptions with_defaults(TextOptions options, std::size_t allowed_cpu_count) {
  if (!options.image) {
    const auto vcpus = std::clamp<std::size_t>(allowed_cpu_count, 2, usual_cpu_count);
    options.values.try_emplace("vcpus", std::to_string(vcpus));
    options.values.try_emplace("lock", "qspinlock");
    options.values.try_emplace("workload", "simple");
  }
  return options;
}

void check_scope(const Field& field, Request& request) {
  const Config& config = request.config;
  if (field.applies_to(config)) {
    return;
  }
  if (config.image && field.scope != FieldScope::needs_vm && field.scope != FieldScope::tunes_vm) {
    throw InputError(fmt::format(
        "--{} is for the built-in guest, not for the image {}. Leave out one of the two. An image "
        "runs until it exits or --timeout passes, and takes its own arguments after --.",
        field.name, in_quotes(config.image.value().path.string())));
  }
  if (field.scope == FieldScope::needs_lock || field.scope == FieldScope::needs_rounds) {
    throw InputError(
        fmt::format("--{} does not apply to the workload {}, which has no lock. Leave it out, or "
                    "use --workload simple.",
                    field.name, spell_workloads(config)));
  }
  if (field.scope == FieldScope::needs_vm) {
    throw InputError(fmt::format(
        "--{} needs a VM, and the native engine has none. Use --engine kvm.", field.name));
  }
  request.warnings.push_back(fmt::format(
      "--{} changes nothing under the native engine, which has no VM. Use --engine kvm.",
      field.name));
}

void check_machine(const Config& config) {
  const VmShape shape = config.shape;
  if (config.image && config.engine == EngineKind::native) {
    throw InputError("an image needs a VM, and the native engine has none. Use --engine kvm.");
  }
  if (shape.total_vcpus() > max_total_vcpus) {
    throw InputError(
        fmt::format("{} VMs of {} vCPUs make {}, and the limit is {}. Lower --vms or --vcpus.",
                    shape.vms, shape.vcpus_per_vm, shape.total_vcpus(), max_total_vcpus));
  }
  if (config.nodes > shape.vcpus_per_vm) {
    throw InputError(fmt::format(
        "--nodes {} is more than --vcpus {}, and each node needs a vCPU. Change one of the two.",
        config.nodes, shape.vcpus_per_vm));
  }
  for (const VmProgram& program : config.programs) {
    const CatalogueEntry& workload =
        find_in(workload_catalogue(), program.workload.name, "workload");
    if (shape.vcpus_per_vm < workload.min_vcpus) {
      throw InputError(fmt::format("the workload {} needs at least {} vCPUs. Raise --vcpus.",
                                   workload.name, workload.min_vcpus));
    }
  }
}

void check_queue_head(const Selection& lock, FeatureSet hidden) {
  if (has_queue_head(lock, hidden)) {
    return;
  }
  const bool would_have =
      find_in(lock_catalogue(), lock.name, "lock").head == QueueHead::without_hypervisor;
  throw InputError(fmt::format("{} has no queue head{}. Preempt a waiter instead{}.", lock.name,
                               would_have ? " under a hypervisor" : "",
                               would_have ? ", or add --hide hypervisor" : ""));
}

// The guest has one word for each point at which it can claim a preemption.
void check_claimed_preemptions(const Config& config, VmId vm) {
  std::array<bool, probe_point_count> taken{};
  for (const PreemptionPlan& plan : config.preemptions) {
    const std::optional<ProbePoint> point = plan.probe_point();
    if (!point || plan.vm.value_or(vm) != vm) {
      continue;
    }
    if (config.image) {
      throw InputError(
          fmt::format("pvlab cannot see an image's locks, so it cannot find the {}. Preempt "
                      "random or vcpu:id=N instead.",
                      name_of(plan.target)));
    }
    if (!measures(config.programs[vm], Subject::lock)) {
      throw InputError(fmt::format(
          "the workload {} has no lock, so it has no {}. Preempt random or vcpu:id=N instead{}.",
          config.programs[vm].workload.name, name_of(plan.target),
          measures(config, Subject::lock) ? ", or choose a VM with vm=N" : ""));
    }
    if (std::exchange(taken.at(static_cast<u32>(*point)), true)) {
      throw InputError(fmt::format(
          "two plans aim at the {} in VM {}. Keep one, or give each its own VM with vm=N.",
          name_of(plan.target), number(vm)));
    }
    if (plan.target == PreemptionTarget::head) {
      check_queue_head(config.programs[vm].lock, config.hidden);
    }
  }
}

void warn_of_idle_plans(Request& request) {
  const Config& config = request.config;
  for (const PreemptionPlan& plan : config.preemptions) {
    if (!config.image && plan.every > config.duration) {
      request.warnings.push_back(fmt::format(
          "--preempt {} has a period longer than the run of {}. Raise --duration, or lower every.",
          spell_preemption(plan), spell_time(config.duration)));
    }
  }
}

void warn_of_idle_settings(Request& request) {
  const Config& config = request.config;
  const bool linux_schedules = config.scheduler == SchedulerKind::host;
  if (linux_schedules && config.slice != Config{}.slice) {
    request.warnings.emplace_back(
        "--slice changes nothing when Linux schedules the vCPUs. Use --scheduler vmm.");
  }
  if (config.switches.boost_on_interrupt && (linux_schedules || !config.switches.yield_on_spin)) {
    request.warnings.emplace_back(
        "boost-on-interrupt only widens the choice that yield-on-spin makes under --scheduler vmm, "
        "so here it changes nothing. Use it with both.");
  }
}

}  // namespace

Request resolve(const TextOptions& options, std::span<const HostCpu> allowed_cpus) {
  const TextOptions complete = with_defaults(options, allowed_cpus.size());
  Draft draft{{}, allowed_cpus};
  Config& config = draft.config;
  config.image = options.image;
  for (const Field& field : config_fields()) {
    if (const auto given = complete.values.find(field.name); given != complete.values.end()) {
      reading("--" + field.name, [&] { field.read(draft, given->second); });
      if (options.values.contains(field.name)) {
        check_scope(field, draft);
      }
    }
  }
  if (config.cpus.empty()) {
    const auto first =
        allowed_cpus.first(std::min<std::size_t>(allowed_cpus.size(), config.shape.total_vcpus()));
    config.cpus.assign(first.begin(), first.end());
  }

  check_machine(config);
  for (const VmId vm : IdRange<VmId>(config.shape.vms)) {
    reading("--preempt", [&] { check_claimed_preemptions(config, vm); });
  }
  warn_of_idle_plans(draft);
  warn_of_idle_settings(draft);
  return {std::move(draft.config), draft.repetitions, std::move(draft.warnings)};
}

}  // namespace pvlab
