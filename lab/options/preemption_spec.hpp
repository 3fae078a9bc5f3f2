// Preemption plans as text: holder:every=10ms:for=2ms.
#pragma once

#include <string>
#include <string_view>

#include "lab/experiment/preemption_plan.hpp"

namespace pvlab {

// Throws InputError.
PreemptionPlan parse_preemption(std::string_view spec, VmShape shape);
std::string spell_preemption(const PreemptionPlan& plan);
std::string name_of(PreemptionTarget target);

}  // namespace pvlab
