// Choosing a lock or a workload from its catalogue with a SPEC.
#pragma once

#include <string>
#include <string_view>

#include "catalogue.hpp"
#include "vmm/experiment/config.hpp"

namespace pvlab {

// `what` is the noun for messages. These throw InputError.
const CatalogueEntry& find_in(Catalogue catalogue, std::string_view name, std::string_view what);
Selection select_from(Catalogue catalogue, std::string_view spec, std::string_view what);

// Whether `--preempt head` has anything to aim at.
bool has_queue_head(const Selection& lock, FeatureSet hidden);

std::string spell_value(const ParameterInfo& parameter, u64 value);
// Such as "0 to 255" or "one|busy".
std::string spell_allowed_values(const ParameterInfo& parameter);

}  // namespace pvlab
