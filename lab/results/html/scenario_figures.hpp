// The figures of one scenario, with a row for each lock.
#pragma once

#include "lab/runs/summary.hpp"
#include "page.hpp"
#include "shared_axes.hpp"
#include "symbols.hpp"

namespace pvlab::html {

// Such as "KVM on AMD EPYC".
std::string machine_of(const Config& config, const HostFacts& host);

// Each has no chart if nothing measured what it shows.
Figure throughput_figure(const ScenarioSummary& scenario, const SharedAxes& axes, Looks& looks,
                         std::optional<VmId> vm = std::nullopt);
Figure wait_figure(const ScenarioSummary& scenario, const SharedAxes& axes, Looks& looks);
Figure lock_time_figure(const ScenarioSummary& scenario);
Figure steal_figure(const ScenarioSummary& scenario);

}  // namespace pvlab::html
