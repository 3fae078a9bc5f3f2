#include "running_vms.hpp"

#include <bit>

#include "lab/experiment/measure/percentile.hpp"
#include "lab/experiment/measure/setup.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::kvm {
namespace {

// KVM or the guest may be writing it. A whole word at a time, so that the steal is never torn.
pvlab_steal_record copy_of(const pvlab_steal_record& record) {
  std::array<u64, sizeof record / sizeof(u64)> words{};
  for (std::size_t index = 0; index < words.size(); ++index) {
    words[index] = __atomic_load_n(reinterpret_cast<const u64*>(&record) + index, __ATOMIC_RELAXED);
  }
  return std::bit_cast<pvlab_steal_record>(words);
}

}  // namespace

RunningVms::RunningVms(const Config& config, IdVector<VmId, Vm>& vms,
                       IdVector<VmId, VmAttachment> attached,
                       const HypervisorFactory& make_hypervisor)
    : config_(config), vms_(vms), notes_(config.shape.total_vcpus()), consoles_(vms.size()) {
  if (config.scheduler == SchedulerKind::host) {
    // KVM keeps no baseline for a record that is off, and would credit a new one with old steal.
    for (const VcpuId vcpu : notes_.ids()) {
      RunningVms::steal_record_moved(vcpu, std::nullopt);
    }
  }
  scale_ = {host_ticks(), vcpu_of(VcpuId{0}).tsc_hertz()};
  Mechanism& mechanism = *this;
  HypervisorSettings settings = place_threads(scale_);
  hypervisor_ =
      make_hypervisor
          ? make_hypervisor(std::move(settings), std::move(attached), mechanism)
          : std::make_unique<Hypervisor>(std::move(settings), std::move(attached), mechanism);
}

HypervisorSettings RunningVms::place_threads(TickScale scale) {
  IdVector<PcpuId, NodeId> nodes;
  for (const HostCpu cpu : config_.cpus) {
    nodes.push_back(config_.cpus.size() > 1 ? node_of(cpu) : NodeId{0});
  }
  HypervisorSettings settings = hypervisor_settings(config_, nodes, scale);
  SchedulerSettings& scheduler = settings.scheduler;
  if (config_.scheduler == SchedulerKind::vmm) {
    for (const HostCpu cpu : config_.cpus) {
      pcpus_.emplace_back().affinity = {cpu};
    }
    return settings;
  }
  // Each vCPU gets a pCPU to itself, which is a thread that Linux places.
  for (const VcpuId vcpu : scheduler.homes.ids()) {
    const PcpuId home = std::exchange(scheduler.homes[vcpu], PcpuId{number(vcpu)});
    std::vector<HostCpu>& affinity = pcpus_.emplace_back().affinity;
    for (const PcpuId pcpu : nodes.ids()) {
      if (pcpu == home || (!config_.pinned && nodes[pcpu] == nodes[home])) {
        affinity.push_back(config_.cpus[number(pcpu)]);
      }
    }
  }
  scheduler.pcpu_nodes.assign(pcpus_.size(), NodeId{0});
  scheduler.pinned = true;
  return settings;
}

Outcome RunningVms::run(const RunHooks& hooks) {
  const Nanos stolen_before = config_.image ? 0ns : stolen_from(config_.cpus);
  i64 next_sample_index = 0;
  // An image is measured from its launch, and may end before this thread runs again.
  if (hooks.sample && config_.image) {
    take_sample(hooks);
    ++next_sample_index;
  }
  try {
    const UserSignalsBlocked blocked;
    for (const PcpuId id : IdRange<PcpuId>(pcpus_.size())) {
      pcpus_[number(id)].thread = std::thread(&RunningVms::pcpu_thread, this, id);
    }
  } catch (const std::system_error& error) {
    errno = error.code().value();
    throw_host_error("start a thread");
  }

  Outcome outcome = Outcome::ran_its_course;
  while (outcome == Outcome::ran_its_course) {
    const u32 news = news_.load();
    pass_on_console(hooks);
    std::unique_lock lock(mutex_);
    const Interval window = hypervisor_->window();
    lock.unlock();
    const Instant time = now();
    const Instant next_sample = hooks.sample && window.start != never
                                    ? window.start + hooks.sample_every * next_sample_index
                                    : never;
    if (time >= window.end) {
      break;
    }
    if (hooks.should_stop && hooks.should_stop(time.time_since_epoch())) {
      outcome = Outcome::interrupted;
    } else if (window.start == never && time > Instant{config_.timeout}) {
      outcome = Outcome::boot_timed_out;
    } else if (time >= next_sample) {
      take_sample(hooks);
      next_sample_index = (time - window.start) / hooks.sample_every + 1;
    } else {
      // Nothing announces the end of the boot, from which samples are due.
      const Nanos longest_sleep = hooks.sample && window.start == never ? 1ms : 100ms;
      sleep_while(news_, news, std::min(longest_sleep, next_sample - time));
    }
  }

  stop();
  if (thread_error_) {
    std::rethrow_exception(thread_error_);
  }
  wall_time_ = now().time_since_epoch();
  stolen_from_host_ = config_.image ? 0ns : stolen_from(config_.cpus) - stolen_before;
  pass_on_console(hooks);
  if (hooks.sample) {
    take_sample(hooks);
  }
  hypervisor_->finish();
  return outcome;
}

void RunningVms::stop() {
  std::unique_lock lock(mutex_);
  hypervisor_->cut_short(now());
  ring_doorbells(lock, std::nullopt);
  for (Pcpu& pcpu : pcpus_) {
    if (pcpu.thread.joinable()) {
      pcpu.thread.join();
    }
  }
}

void RunningVms::pass_on_console(const RunHooks& hooks) {
  if (console_backlog_.load() == 0) {
    return;
  }
  IdVector<VmId, std::string> texts(vms_.size());
  {
    const std::lock_guard lock(mutex_);
    texts.swap(consoles_);
    console_backlog_ = 0;
  }
  for (const VmId vm : texts.ids()) {
    if (hooks.console && !texts[vm].empty()) {
      hooks.console(vm, texts[vm]);
    }
  }
}

void RunningVms::take_sample(const RunHooks& hooks) {
  std::vector<VcpuSample> samples;
  std::unique_lock lock(mutex_);
  const Instant time = now();
  for (const VcpuId id : notes_.ids()) {
    const pvlab_steal_record* record = hypervisor_->steal_record(id);
    samples.push_back({config_.shape.vm_of(id), config_.shape.cpu_of(id),
                       with_linux_steal(hypervisor_->times_until(id, time), id),
                       record == nullptr ? std::nullopt : std::optional{copy_of(*record)}});
  }
  const Nanos elapsed = hypervisor_->window().overlap({Instant{}, time});
  lock.unlock();
  hooks.sample(elapsed, samples);
}

TimeSplit RunningVms::times_of(VcpuId vcpu) const {
  return with_linux_steal(hypervisor_->account(vcpu).times, vcpu);
}

// Of the time that the hypervisor let a vCPU run, what its thread did not get was stolen.
TimeSplit RunningVms::with_linux_steal(TimeSplit times, VcpuId vcpu) const {
  if (schedules_beneath()) {
    const Pcpu& pcpu = pcpus_[number(vcpu)];
    Nanos got{};
    if (pcpu.cpu_time_at_start) {
      got = (pcpu.cpu_time_at_end ? *pcpu.cpu_time_at_end : read_clock(pcpu.cpu_clock)) -
            *pcpu.cpu_time_at_start;
    }
    const Nanos lost = times.run - std::min(times.run, got);
    times.run -= lost;
    times.steal += lost;
  }
  return times;
}

Registers RunningVms::registers(VcpuId vcpu) const {
  return notes_[vcpu].at_exception.value_or(registers_of(vcpu_of(vcpu).registers()));
}

HostNoise RunningVms::noise() const {
  Nanos lost = stolen_from_host_;
  Histogram lateness;
  for (const Pcpu& pcpu : pcpus_) {
    lost += schedules_beneath() ? 0ns : pcpu.run_queue_delay;
    for (u32 bucket = 0; bucket < Histogram::bucket_count; ++bucket) {
      lateness.counts[bucket] += pcpu.lateness.counts[bucket];
    }
  }
  HostNoise noise{.lost_share = std::min(1.0, in_seconds(lost) / in_seconds(wall_time_) /
                                                  static_cast<double>(config_.cpus.size()))};
  if (const u64 slices = value_count(lateness); slices != 0) {
    noise.slice_lateness = {Nanos{percentile(lateness, 0.5)}, Nanos{percentile(lateness, 0.99)},
                            slices};
  }
  return noise;
}

Instant RunningVms::now() const { return scale_.instant_of(host_ticks()); }

Vcpu& RunningVms::vcpu_of(VcpuId id) const {
  return vms_[config_.shape.vm_of(id)].vcpu(config_.shape.cpu_of(id));
}

}  // namespace pvlab::kvm
