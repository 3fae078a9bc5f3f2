#pragma once

#include "lab/experiment/preemption_plan.hpp"
#include "vmm/image/elf_image.hpp"

namespace pvlab::kvm {

// Fills in the address of each `at:` plan. `memory` has the image loaded. Throws InputError unless
// an instruction starts there: an int3 anywhere else would change what the guest does.
void locate_places(std::vector<PreemptionPlan>& plans, const ElfImage& image,
                   const GuestMemory& memory);

}  // namespace pvlab::kvm
