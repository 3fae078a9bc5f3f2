#include "vm_process.hpp"

#include <thread>

#include "guest/workloads/all.hpp"
#include "lab/engines/own_lock/own_lock.hpp"
#include "lab/experiment/measure/setup.hpp"
#include "lab/experiment/work_rate.hpp"

namespace pvlab::native {
namespace {

constexpr int lacks_resources = 3;

std::vector<ThreadTimes> read_times(std::vector<std::thread>& threads,
                                    const ThreadProgram& program) {
  std::vector<ThreadTimes> times;
  for (const CpuId cpu : IdRange<CpuId>(threads.size())) {
    clockid_t clock{};
    pthread_getcpuclockid(threads[number(cpu)].native_handle(), &clock);
    times.push_back({read_clock(CLOCK_MONOTONIC), read_clock(clock), program.time_asleep(cpu)});
  }
  return times;
}

// What a user's lock keeps in static storage stays untouched in this process, and so is fresh in
// every child.
ThreadProgram program_for(const VmProgram& program, const Plan& plan) {
  if (const auto& own = program.lock.own) {
    return own->load<ThreadProgram>(OwnLock::Target::threads, program.workload.name);
  }
  return {guest::find_entry<ThreadPlatform>(plan)};
}

[[noreturn]] void be_vm(const Config& config, VmId vm, const ThreadProgram& program,
                        ExperimentBlock& block, ProcessLink& link) {
  std::array<u8, PVLAB_MAX_VCPUS> nodes{};
  pvlab_boot_info boot = boot_info(config, vm, PVLAB_HYPERVISOR_NONE, host_tick_hertz());
  boot.vcpu_nodes = ThreadMachine::address_of(nodes.data());
  boot.experiment = ThreadMachine::address_of(&block);
  boot.spin_exit_after = 0;

  IdVector<PcpuId, NodeId> host_nodes;
  for (const HostCpu cpu : config.cpus) {
    host_nodes.push_back(node_of(cpu));
  }
  const IdVector<VcpuId, PcpuId> homes = hypervisor_settings(config, host_nodes).scheduler.homes;
  const bool pinned = config.pinned || config.shape.total_vcpus() <= config.cpus.size();
  for (const CpuId cpu : IdRange<CpuId>(config.shape.vcpus_per_vm)) {
    nodes.at(number(cpu)) = static_cast<u8>(guest_node(config, cpu));
  }

  std::vector<std::thread> threads;
  try {
    for (const CpuId cpu : IdRange<CpuId>(config.shape.vcpus_per_vm)) {
      // A thread starts with its maker's affinity.
      const HostCpu& home = config.cpus[number(homes[config.shape.vcpu(vm, cpu)])];
      run_only_on(pinned ? std::span(&home, 1) : std::span(config.cpus));
      threads.emplace_back([&, cpu] {
        program.attach(cpu, link);
        program.entry(boot);
      });
    }
    run_only_on(config.cpus);
  } catch (const std::exception&) {
    _exit(lacks_resources);
  }

  while (link.phase == booting) {
    sleep_while(link.phase, booting, 1h);
  }
  sleep_while(link.phase, running, config.warm_up);
  const std::vector<ThreadTimes> before = read_times(threads, program);
  while (link.phase == running) {
    sleep_while(link.phase, running, 1h);
  }
  const std::vector<ThreadTimes> after = read_times(threads, program);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    link.times.at(i) = {after[i].observed - before[i].observed, after[i].on_cpu - before[i].on_cpu,
                        after[i].asleep - before[i].asleep};
  }
  _exit(0);
}

}  // namespace

VmProcess::VmProcess(const Config& config, VmId vm)
    : link_(Mapping::shared_with_children(sizeof(ProcessLink))),
      block_(Mapping::shared_with_children(experiment_layout(config).bytes())),
      experiment_(place_experiment(block_.bytes(), config, vm, host_work_per_ms())) {
  new (link_.bytes().data()) ProcessLink;
  const ThreadProgram program = program_for(config.programs[vm], experiment_.block().plan);
  process_.emplace([&]() -> int { be_vm(config, vm, program, experiment_.block(), link()); });
}

void VmProcess::enter(Phase phase) const {
  link().phase = phase;
  wake_sleepers(link().phase);
}

std::optional<std::string> VmProcess::finish() {
  const ChildProcess::Ending ending = process_->wait();
  if (ending.exit_code == lacks_resources) {
    errno = EAGAIN;
    throw_host_error("start a thread");
  }
  return ending.signal != 0 ? std::optional(ending.describe_signal()) : std::nullopt;
}

}  // namespace pvlab::native
