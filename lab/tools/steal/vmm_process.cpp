#include "vmm_process.hpp"

#include <fmt/core.h>

#include "lab/text/text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab::steal {
namespace {

constexpr std::string_view name_the_threads =
    "Start QEMU with `-name NAME,debug-threads=on`, which names its vCPU threads.";

[[noreturn]] void refuse_absent(TaskId pid) {
  throw InputError(
      fmt::format("there is no running process {}, or /proc hides it from this user. `pgrep -a "
                  "'qemu|firecracker'` lists the candidates.",
                  number(pid)));
}

}  // namespace

VmmProcess::VmmProcess(TaskId pid, const std::filesystem::path& proc)
    : folder_(proc / std::to_string(number(pid))) {
  const std::optional<TaskStatus> status = read_status(folder_);
  if (!status) {
    refuse_absent(pid);
  }
  started_at_ = status->started_at;
  description_ = fmt::format("process {} {}", number(pid), in_quotes(status->name));
  const std::optional<std::vector<VcpuThread>> threads = find_threads();
  if (!threads) {
    refuse_absent(pid);
  }

  const std::optional<std::size_t> open = count_open_vcpus(folder_);
  if (threads->empty() && !open) {
    throw HostError(
        fmt::format("{} names no vCPU threads, and there is no permission to look closer. Run as "
                    "its owner, or as root. {}",
                    description_, name_the_threads));
  }
  if (threads->empty() && *open != 0) {
    throw InputError(fmt::format(
        "{} has vCPUs, but none is running or halted in KVM, so their threads cannot be told from "
        "its others. Resume the guest if it is paused. {}",
        description_, name_the_threads));
  }
  if (threads->empty()) {
    throw InputError(fmt::format(
        "{} has no vCPU threads that can be found. Give the id of QEMU or Firecracker itself, once "
        "its guest has started. {}",
        description_, name_the_threads));
  }
  // A kernel that keeps no count either lacks the file or fills it with zeros.
  if (std::none_of(threads->begin(), threads->end(), [](const VcpuThread& thread) {
        return thread.times && thread.times->turns != 0;
      })) {
    throw HostError(
        "this kernel does not count how long threads wait for a CPU. Use one built with "
        "CONFIG_SCHED_INFO, and try `sysctl kernel.sched_schedstats=1`.");
  }
  const bool any_unnumbered =
      std::any_of(threads->begin(), threads->end(),
                  [](const VcpuThread& thread) { return !thread.identity.cpu; });
  if (!open && any_unnumbered) {
    warning_ = fmt::format(
        "vCPUs that have hardly run may be missing: there is no permission to count them. {}",
        name_the_threads);
  } else if (threads->size() < open.value_or(0)) {
    warning_ = fmt::format(
        "found the threads of only {} of {} vCPUs; the others get a row once they are seen. {}",
        threads->size(), *open, name_the_threads);
  }
}

std::optional<Snapshot> VmmProcess::snapshot(Nanos now) {
  const std::optional<std::vector<VcpuThread>> threads = find_threads();
  if (!threads) {
    return std::nullopt;
  }
  Snapshot snapshot{now};
  for (const auto& [id, identity, times] : *threads) {
    if (times) {
      snapshot.vcpus.push_back({identity.key,
                                {.cpu = identity.cpu, .thread = id},
                                {.run = times->on_cpu,
                                 .steal = times->waiting,
                                 .halt = now - times->on_cpu - times->waiting}});
    }
  }
  return snapshot;
}

std::optional<std::vector<VmmProcess::VcpuThread>> VmmProcess::find_threads() {
  const std::optional<TaskStatus> process = read_status(folder_);
  if (!process || process->started_at != started_at_) {
    return std::nullopt;
  }
  std::vector<VcpuThread> threads;
  bool any_alive = false;
  for (const TaskId id : list_threads(folder_)) {
    const std::filesystem::path task = folder_ / "task" / std::to_string(number(id));
    const std::optional<TaskStatus> status = read_status(task);
    if (!status || !status->is_alive) {
      continue;
    }
    any_alive = true;
    const std::pair life{id, status->started_at};
    const auto known = known_.find(life);
    std::optional<CpuId> cpu = vcpu_named(status->name);
    if (!cpu) {
      cpu = known != known_.end() && known->second.cpu ? known->second.cpu : vcpu_slept_in(task);
    }
    if (cpu || status->has_run_a_guest) {
      Identity& identity = known_.try_emplace(life, Identity{VcpuKey{known_.size()}}).first->second;
      identity.cpu = cpu;
      threads.push_back({id, identity, read_times(task)});
    }
  }
  return any_alive ? std::optional{std::move(threads)} : std::nullopt;
}

}  // namespace pvlab::steal
