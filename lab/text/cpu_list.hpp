// Lists of host CPUs as Linux writes them: 0,2-3.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vmm/support/host_cpus.hpp"

namespace pvlab {

// Keeps the order given. Throws InputError for a CPU that is named twice or is not in `allowed`.
// `not_allowed` comes before such a CPU's number in the message.
std::vector<HostCpu> parse_cpu_list(std::string_view text, std::span<const HostCpu> allowed,
                                    std::string_view not_allowed = "this process may not run on");
std::string spell_cpu_list(std::span<const HostCpu> cpus);

}  // namespace pvlab
