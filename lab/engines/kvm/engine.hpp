#pragma once

#include "lab/engines/run.hpp"

namespace pvlab::kvm {

RunResult run(const Config& config, const RunHooks& hooks);

// In examine.cpp.
KvmFacts examine(const std::filesystem::path& path);
// Before Linux 6.13, KVM waits for an RCU grace period whenever another thread takes over a vCPU.
bool moves_vcpus_quickly(const std::filesystem::path& device);

}  // namespace pvlab::kvm
