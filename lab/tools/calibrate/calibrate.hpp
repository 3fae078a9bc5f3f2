// This host as a machine for the simulator. No lock runs here: each cost has a microbenchmark of
// its own, so that the simulator's figures for locks are predictions.
#pragma once

#include <functional>
#include <map>

#include "hypervisor_costs.hpp"
#include "processor_costs.hpp"

namespace pvlab::calibration {

// What the host would not let us measure is absent.
struct Measurements {
  Topology topology;
  bool knows_topology = false;
  InstructionTimes instructions;
  std::optional<LineTimes> within;
  std::optional<LineTimes> across;
  std::optional<Duration> shared_read;
  std::optional<double> smt_slowdown;
  std::optional<LocalTimes> local;
  std::optional<RemoteTimes> remote;
  std::vector<std::string> warnings;
};

struct Origin {
  bool is_assumed = false;
  std::string note;  // how it was measured, or why it could not be and what stands in
};

struct Calibration {
  MachineProfile profile;
  std::map<std::string, Origin> origins;  // by key, as a profile spells it
};

// The CPUs that Linux lists, or else `cpus` as the cores of one socket.
HostLayout host_layout(std::span<const HostCpu> cpus);

// Runs only on `cpus`, at least one, for a few seconds however many they are.
Measurements measure_host(std::span<const HostCpu> cpus, const std::filesystem::path& kvm_device);
// The passes of `measure_host`. `add_hypervisor` may throw HostError, and is given up when it has
// done so twice. Each cause becomes a warning.
Measurements measure_in_passes(const std::function<Measurements()>& measure_processor,
                               const std::function<void(Measurements&)>& add_hypervisor);
// Each figure's median over those passes that have it. Warns if they disagree widely.
Measurements median_of_passes(std::span<const Measurements> passes);

Calibration calibration_from(const Measurements& measured);

}  // namespace pvlab::calibration
