// What a scenario ran on and with, in words.
#pragma once

#include <string>

#include "host_facts.hpp"
#include "lab/runs/summary.hpp"

namespace pvlab {

// Whole lines about the engine and the workload, which scenarios often share.
std::string describe_setting(const ScenarioSummary& scenario, const HostFacts& host,
                             std::size_t width);
// Such as "4 vCPUs on 2 host CPUs, slices of 3ms".
std::string describe_conditions(const Config& config);

}  // namespace pvlab
