#include "script.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace pvlab::check {

Script::Script(Scenario vm)
    : scenario_(serving_agendas(std::move(vm))), execution_(workspace_, scenario_, Tracing::on) {}

Scenario Script::serving_agendas(Scenario vm) {
  if (vm.cpus == 0 || vm.cpus > max_cpus) {
    throw std::invalid_argument(fmt::format("a script has 1 to {} CPUs", max_cpus));
  }
  vm.prepare = [this](CpuId /*cpu*/) {
    CheckMachine::per_vm<Script*>() = this;
    guest::Ipi<CheckMachine>::on(injected_action, handle_interrupt);
  };
  vm.run = [this](CpuId cpu) {
    for (Job& job = agendas_[number(cpu)].job;;) {
      model().yield({});
      if (job) {
        job();
        job = nullptr;
      }
    }
  };
  return vm;
}

void Script::handle_interrupt() {
  Script& script = *CheckMachine::per_vm<Script*>();
  for (std::deque<Job>& handlers = script.agendas_[number(model().cpu)].handlers;
       !handlers.empty();) {
    const Job& handler = script.started_handlers_.emplace_back(std::move(handlers.front()));
    handlers.pop_front();
    handler();
    CheckPlatform::mask_interrupts();
  }
}

CpuId Script::existing(u32 cpu) const {
  if (cpu >= scenario_.cpus) {
    refuse(fmt::format("there is no CPU {}.", cpu));
  }
  return CpuId{cpu};
}

void Script::refuse(const std::string& reason) const {
  throw std::runtime_error(reason + "\n" + schedule());
}

void Script::begin(u32 cpu, Job job) {
  if (where(cpu) != Stop::idle) {
    refuse(fmt::format("CPU {} is not idle.", cpu));
  }
  agendas_[cpu].job = std::move(job);
}

Stop Script::where(u32 cpu) {
  const CpuId id = existing(cpu);
  if (!execution_.can_step(id, id)) {
    return execution_.next(id) == Next::halt ? Stop::halted : Stop::spinning;
  }
  const bool is_idle = execution_.next(id) == Next::yield && !agendas_[cpu].job &&
                       agendas_[cpu].handlers.empty() && execution_.interrupt_depth(id) == 0;
  return is_idle ? Stop::idle : Stop::running;
}

Stop Script::step(u32 cpu) {
  if (where(cpu) == Stop::running) {
    execution_.step(CpuId{cpu});
    execution_.commit_stores(CpuId{cpu});
  }
  if (execution_.failure()) {
    refuse(execution_.failure()->message);
  }
  return where(cpu);
}

Stop Script::run_until(u32 cpu, const std::function<bool()>& condition) {
  while (step(cpu) == Stop::running && !inspect(condition)) {
  }
  return where(cpu);
}

Stop Script::run_until(u32 cpu, Event event) {
  const u64 before = count(cpu, event);
  return run_until(cpu, [&] { return count(cpu, event) != before; });
}

Stop Script::run(u32 cpu) {
  return run_until(cpu, [] { return false; });
}

Stop Script::run(u32 cpu, Job job) {
  begin(cpu, std::move(job));
  return run(cpu);
}

void Script::time_out(u32 cpu) {
  if (!execution_.can_time_out(existing(cpu))) {
    refuse(fmt::format("CPU {} is not in a spin that has a limit.", cpu));
  }
  execution_.time_out(CpuId{cpu});
}

void Script::interrupt(u32 cpu, Job handler) {
  execution_.interrupt(existing(cpu));
  agendas_[cpu].handlers.push_back(std::move(handler));
}

void Script::set_preempted(u32 cpu, bool preempted) {
  inspect([&] { execution_.set_hint(CheckPlatform::preempted_flag(existing(cpu)), preempted); });
}

u64 Script::count(u32 cpu, Event event) const {
  return execution_.events(existing(cpu)).at(static_cast<std::size_t>(event));
}

std::string Script::schedule() const {
  std::string text;
  for (const TraceLine& line : execution_.trace().lines) {
    text +=
        fmt::format("{:>5} CPU {}  {}  {}\n", line.step, number(line.cpu), line.text, line.source);
  }
  return text;
}

}  // namespace pvlab::check
