#include "run.hpp"

#include "lab/engines/native/engine.hpp"
#include "lab/engines/sim/engine.hpp"
#include "shared_clock.hpp"
#include "vmm/support/errors.hpp"

#if PVLAB_HAS_KVM
#include "lab/engines/kvm/engine.hpp"
#include "vmm/kvm/device.hpp"
#endif

namespace pvlab {

#if PVLAB_HAS_KVM

void require_kvm(const std::filesystem::path& device) { const kvm::Device opened(device); }

KvmFacts examine_kvm(const std::filesystem::path& device) { return kvm::examine(device); }

#else

void require_kvm(const std::filesystem::path& /*device*/) {
  throw HostError("the KVM engine needs an x86-64 host. `--engine native` runs the locks here.");
}

KvmFacts examine_kvm(const std::filesystem::path& device) {
  require_kvm(device);
  return {};
}

#endif

namespace {

RunResult run_on_host(const Config& config, const RunHooks& hooks) {
  if (config.engine == EngineKind::native) {
    return native::run(config, hooks);
  }
#if PVLAB_HAS_KVM
  return kvm::run(config, hooks);
#else
  require_kvm(config.kvm_device);
  return {};
#endif
}

}  // namespace

RunResult run_experiment(const Config& config, const RunHooks& hooks) {
  if (config.engine == EngineKind::sim) {
    return sim::run(config, hooks);
  }
  RunResult result = run_on_host(config, hooks);
  if (const std::optional<std::string> warning =
          config.image ? std::nullopt : clock_source_warning()) {
    result.warnings.push_back(*warning);
  }
  return result;
}

}  // namespace pvlab
