#pragma once

#include <optional>
#include <string_view>

#include "vmm/kvm/vcpu.hpp"

namespace pvlab::host_abi {

// One of the counters that KVM keeps for a vCPU. Linux before 5.14 shows none.
std::optional<u64> read_statistic(const kvm::Vcpu& vcpu, std::string_view name);

}  // namespace pvlab::host_abi
