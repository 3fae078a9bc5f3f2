// Chooses the CPUs for each microbenchmark. The work is bounded, however many the host has.
#include <fmt/core.h>

#include "calibrate.hpp"
#include "locks/hardware.hpp"

namespace pvlab::calibration {
namespace {

constexpr std::size_t most_pairs = 12;
constexpr std::size_t most_readers = 8;

// The mean, as a line that wanders among all cores meets near and far ones alike.
std::optional<LineTimes> mean_line_times(const HostLayout& layout, Distance distance) {
  const std::vector<CpuGroup> pairs = pairs_at(layout, distance, most_pairs);
  LineTimes mean;
  for (const CpuGroup& pair : pairs) {
    const LineTimes times = time_lines(pair);
    mean.transfer += times.transfer / pairs.size();
    mean.read_back += times.read_back / pairs.size();
    mean.invalidate += times.invalidate / pairs.size();
  }
  return pairs.empty() ? std::nullopt : std::optional{mean};
}

std::optional<HostLayout> listed_layout(std::span<const HostCpu> cpus) {
  const HostLayout& layout = own_layout();
  return restricted_to(layout, cpus).size() == cpus.size() ? std::optional{layout} : std::nullopt;
}

Measurements measure_processor(std::span<const HostCpu> cpus) {
  const HostLayout whole = host_layout(cpus);
  const HostLayout usable = restricted_to(whole, cpus);
  Measurements measured{.topology = topology_of(whole),
                        .knows_topology = listed_layout(cpus).has_value(),
                        .instructions = time_instructions(cpus.front()),
                        .within = mean_line_times(usable, Distance::same_socket),
                        .across = mean_line_times(usable, Distance::other_socket)};
  if (const CpuGroup cores = neighbouring_cores(usable, most_readers + 1);
      cores.size() >= fewest_for_shared_read) {
    measured.shared_read = time_shared_read(cores);
  }
  for (const CpuGroup& siblings : pairs_at(usable, Distance::same_core, 1)) {
    measured.smt_slowdown = smt_slowdown(siblings);
  }
  if (measured.topology.cpus() != whole.size()) {
    measured.warnings.push_back(fmt::format(
        "the profile has {} of this host's {} CPUs: a simulated machine has at most {}, with equal "
        "sockets and cores. Edit [topology] if another shape suits better.",
        measured.topology.cpus(), whole.size(), most_simulated_cpus));
  }
  return measured;
}

void add_hypervisor(Measurements& measured, std::span<const HostCpu> cpus,
                    const std::filesystem::path& kvm_device) {
  CpuGroup pair = neighbouring_cores(restricted_to(host_layout(cpus), cpus), 2);
  if (pair.size() < 2 && cpus.size() >= 2) {
    pair = {cpus[0], cpus[1]};
  }
  measured.local = time_local_calls(kvm_device, pair.front());
  if (pair.size() == 2) {
    measured.remote = time_remote_calls(kvm_device, pair);
  }
}

bool is_kept_waiting(HostCpu cpu) {
  constexpr Nanos length = 40ms;
  Nanos delay{};
  Team::run({cpu}, [&](Team& /*team*/, std::size_t /*member*/) {
    const Nanos before = own_run_queue_delay().value_or(0ns);
    for (const Nanos end = read_clock(CLOCK_MONOTONIC) + length;
         read_clock(CLOCK_MONOTONIC) < end;) {
      cpu_relax();
    }
    delay = own_run_queue_delay().value_or(before) - before;
  });
  return delay > length / 5;
}

}  // namespace

HostLayout host_layout(std::span<const HostCpu> cpus) {
  return listed_layout(cpus).value_or(flat_layout(cpus));
}

Measurements measure_host(std::span<const HostCpu> cpus, const std::filesystem::path& kvm_device) {
  Measurements measured =
      measure_in_passes([&] { return measure_processor(cpus); },
                        [&](Measurements& pass) { add_hypervisor(pass, cpus, kvm_device); });
  const CpuGroup most_used = neighbouring_cores(restricted_to(host_layout(cpus), cpus), 2);
  if (std::any_of(most_used.begin(), most_used.end(), is_kept_waiting)) {
    measured.warnings.emplace_back(
        "other programs were using the CPUs, which distorts IPIs and wake-ups most. Calibrate on "
        "an idle host, or choose idle CPUs with --cpu-list.");
  }
  return measured;
}

}  // namespace pvlab::calibration
