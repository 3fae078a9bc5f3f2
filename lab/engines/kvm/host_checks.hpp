// What the host did to a run on KVM. Both functions are for a VMM that has stopped.
#pragma once

#include "lab/engines/lost_time.hpp"
#include "lab/experiment/instruments/instruments.hpp"
#include "lab/experiment/result.hpp"
#include "vmm/kvm/vmm.hpp"

namespace pvlab::kvm {

// Throws HostError unless every vCPU of the built-in guest has the host's clock.
void require_shared_clock(Vmm& vmm, const Recording& recording);

// `span` is from the VMM's start to its stop.
HostNoise noise_of(const Config& config, Vmm& vmm, const CpuSpan& span, const Histogram& lateness);

}  // namespace pvlab::kvm
