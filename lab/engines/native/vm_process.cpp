#include "vm_process.hpp"

#include <deque>
#include <thread>

#include "guest/workloads/all.hpp"
#include "lab/engines/own_lock/own_lock.hpp"
#include "lab/experiment/instruments/wind_down.hpp"
#include "lab/experiment/measure/setup.hpp"
#include "lab/experiment/work_rate.hpp"
#include "thread_clock.hpp"

namespace pvlab::native {
namespace {

constexpr int lacks_resources = 3;

void wind_down(const ExperimentMemory& memory, const std::deque<ThreadClock>& clocks,
               ProcessLink& link) {
  WindDown vm(memory, static_cast<u32>(clocks.size()));
  IdVector<CpuId, Nanos> own_times(clocks.size());
  while (link.phase == winding_down) {
    for (const CpuId cpu : own_times.ids()) {
      const ThreadTimes times = clocks[number(cpu)].so_far();
      const Nanos own = times.on_cpu + times.asleep;
      vm.credit(cpu, own - std::exchange(own_times[cpu], own));
    }
    vm.notice_progress();
    vm.notice_pauses({host_ticks(), host_tick_hertz()}, Instant{});
    if (const std::optional<Ending> ending = vm.ending()) {
      link.ending = static_cast<u32>(*ending);
      return wake_sleepers(link.ending);
    }
    sleep_while(link.phase, winding_down, WindDown::first_turn);
  }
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
                        const ExperimentMemory& memory, ProcessLink& link) {
  std::array<u8, PVLAB_MAX_VCPUS> nodes{};
  pvlab_boot_info boot = boot_info(config, vm, PVLAB_HYPERVISOR_NONE, host_tick_hertz());
  boot.vcpu_nodes = ThreadMachine::address_of(nodes.data());
  boot.experiment = ThreadMachine::address_of(&memory.block());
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
  std::deque<ThreadClock> clocks;
  try {
    for (const CpuId cpu : IdRange<CpuId>(config.shape.vcpus_per_vm)) {
      // A thread starts with its maker's affinity.
      const HostCpu& home = config.cpus[number(homes[config.shape.vcpu(vm, cpu)])];
      run_only_on(pinned ? std::span(&home, 1) : std::span(config.cpus));
      ThreadClock* clock = &clocks.emplace_back(program, cpu, memory.track(cpu, Context::task));
      threads.emplace_back([&, cpu, clock] {
        if (!clock->attach()) {
          _exit(lacks_resources);
        }
        program.attach(cpu, link);
        program.entry(boot);
      });
    }
    run_only_on(config.cpus);
  } catch (const std::exception&) {
    _exit(lacks_resources);
  }

  link.wait_for(arming);
  if (link.ready == config.shape.vcpus_per_vm) {
    for (ThreadClock& clock : clocks) {
      clock.arm(memory.block().window);
    }
    u32 phase = arming;
    link.phase.compare_exchange_strong(phase, running);
    wake_sleepers(link.phase);
    link.wait_for(winding_down);
    if (memory.lock_count() != 0) {
      wind_down(memory, clocks, link);
    }
  }
  link.wait_for(stopping);
  for (std::size_t i = 0; i < clocks.size(); ++i) {
    link.times.at(i) = clocks[i].in_window();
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
  process_.emplace([&]() -> int { be_vm(config, vm, program, experiment_, link()); });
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
