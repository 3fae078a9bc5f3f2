// One run, in full and checked: an engine carries it out without deciding anything.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "locks/parameter.hpp"
#include "machine_profile.hpp"
#include "preemption_plan.hpp"
#include "vmm/hypervisor/host_options.hpp"
#include "vmm/image/guest_memory.hpp"
#include "vmm/support/host_cpus.hpp"
#include "vmm/support/id_vector.hpp"

namespace pvlab {

enum class EngineKind : u8 { kvm, native, sim };
enum class SchedulerKind : u8 { vmm, host };

class OwnLock;

// A lock or a workload, with every parameter's value in the order of their declaration.
struct Selection {
  std::string name;
  ParameterValues values{};
  std::string spec;  // canonical: the name, and the parameters that differ from their defaults
  std::shared_ptr<const OwnLock> own;  // a user's lock; its `spec` then begins with the file's path
};

// What one VM runs of the built-in guest.
struct VmProgram {
  Selection lock;
  Selection workload;
};

struct UserImage {
  std::filesystem::path path;
  std::vector<std::string> arguments;
  std::span<const std::byte> embedded;  // if not empty, the image itself, which `path` only names
};

struct Config {
  EngineKind engine = EngineKind::kvm;
  SchedulerKind scheduler = SchedulerKind::vmm;
  std::filesystem::path kvm_device = "/dev/kvm";
  std::shared_ptr<const MachineProfile> machine;  // for the simulator; `cpus` are then its own

  VmShape shape;
  u32 nodes = 1;
  u64 memory_bytes = u64{64} << 20U;  // the built-in guest gets more if it needs more
  u32 ring = 3;

  std::vector<HostCpu> cpus;  // one for each pCPU
  Nanos slice = 3ms;
  bool pinned = false;
  HostSwitches switches;
  FeatureSet hidden;
  std::vector<PreemptionPlan> preemptions;
  u64 seed = 1;
  // How many scheduling intervals, and how many acquisitions, a trace may hold. 0 keeps none.
  u32 trace_capacity = 0;

  std::optional<UserImage> image;
  // For an image, how long it may run. For the built-in guest, how long it may take to boot.
  Nanos timeout = 10s;

  // For the built-in guest only.
  IdVector<VmId, VmProgram> programs;  // one for each VM
  Nanos hold = 200ns;
  Nanos think = 1us;
  u32 lines = 1;
  Nanos warm_up = 20ms;
  Nanos duration = 1s;
};

}  // namespace pvlab
